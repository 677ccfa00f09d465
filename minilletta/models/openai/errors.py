"""What a server's failure means: make room, leave the turn out, try again, or tell the user."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from pydantic import SecretStr

from minilletta.core.errors import ContextOverflow, MinillettaError, ModelError, Rejected
from minilletta.core.text import one_line

OVERFLOW_PHRASES = (
    "exceed_context_size_error",  # llama.cpp
    "too large to process",  # llama.cpp, for an embedding
    "exceeds the context length",  # Ollama, for an embedding
    "context_length_exceeded",  # OpenAI
    "input tokens exceed the configured limit",  # OpenAI
    "maximum context length",  # OpenAI, vLLM, DeepSeek, OpenRouter
    "greater than the context length",  # LM Studio
    "context size has been exceeded",  # LM Studio
)
FILTER_CODES = ("content_filter", "data_inspection_failed")  # Azure, DashScope
TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504, 529)
ADVICE = {
    401: "Check OPENAI_API_KEY.",
    402: "Check the account's balance.",
    404: "Check MINI_LETTA_MODEL, and OPENAI_BASE_URL, which usually ends in /v1.",
    407: "Check the name and password in HTTP_PROXY or ALL_PROXY.",
}
LONGEST_RETRY_AFTER = 60
QUOTED_CHARACTERS = 400
SHORTEST_KEY = 4  # anything shorter is a placeholder, and hiding it would garble the message


class TransientError(ModelError):
    """A failure that a second attempt may not meet."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Unavailable(ModelError):
    """No request can succeed until the user puts the server, the model's name or the key right."""


class Refusal(ModelError):
    """The server objects to something in the request, and its status and code do not say what."""

    def __init__(self, message: str, status: int, param: object) -> None:
        super().__init__(message)
        self.status, self.param = status, param


def interpret(status: int, body: str, key: SecretStr, retry_after: str = "") -> ModelError:
    """The error to raise for this response, in the server's own words."""
    if len(secret := key.get_secret_value()) >= SHORTEST_KEY:
        body = body.replace(secret, "[API key]")
    fields = _fields(body)
    code = fields.get("code")
    status = code if status == 200 and isinstance(code, int) else status
    words = one_line(str(fields.get("message", body)))[:QUOTED_CHARACTERS].rstrip(".")
    what = "reported an error" if status == 200 else f"answered {status}"
    message = f"The server {what}: {words or '(no explanation)'}. {ADVICE.get(status, '')}".strip()
    if code in FILTER_CODES or "flagged_input" in fields:  # the second is OpenRouter's
        return Rejected(message)
    names_the_window = any(phrase in body.lower() for phrase in OVERFLOW_PHRASES)
    if status == 413 or (names_the_window and status != 429):  # a rate limit may name it too
        return ContextOverflow(message)
    if status in ADVICE or "insufficient_quota" in body:
        return Unavailable(message)
    if status not in TRANSIENT_STATUSES:
        return Refusal(message, status, fields.get("param"))
    wait = _seconds(retry_after or str(fields.get("retryDelay")).removesuffix("s"))
    if wait > LONGEST_RETRY_AFTER:
        return ModelError(f"{message} It asks for a wait of {wait:,.0f} seconds.")
    return TransientError(message, wait)


def diagnose(refusal: Refusal, send: Callable[[str], object], tokens: int) -> ModelError:
    """No list of phrases is complete, so try harmless text: `tokens` of it, then a single word."""

    def failure(text: str) -> MinillettaError | None:
        try:
            send(text)
        except MinillettaError as error:
            return error
        return None

    at_length = failure(filler(tokens))
    if at_length is None:
        return Rejected(f"{refusal} It accepts other text of this length.")
    if isinstance(at_length, Refusal | ContextOverflow) and failure("Hi") is None:
        return ContextOverflow(f"{refusal} It accepts a shorter request.")
    if refusal.status == 403:
        return Unavailable(f"{refusal} {ADVICE[401]}")
    return ModelError(f"{refusal} MINI_LETTA_OPTIONS sets or changes a field of every request.")


def filler(tokens: int) -> str:
    return " the" * tokens


def _fields(body: str) -> dict[str, Any]:
    """The error's fields, whether it is wrapped in "error" or a list, bare, or only a string."""
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    data = data[0] if isinstance(data, list) and data else data
    error = data.get("error", data) if isinstance(data, dict) else data
    if not isinstance(error, dict):
        return {"message": error}
    details = error["details"] if isinstance(error.get("details"), list) else []
    parts = [part for part in (*details, error.get("metadata"), error) if isinstance(part, dict)]
    return {name: value for part in parts for name, value in part.items()}


def _seconds(retry_after: str) -> float:
    """A Retry-After header holds a number of seconds or a date."""
    try:
        if retry_after.replace(".", "", 1).isdecimal():
            return float(retry_after)
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError):
        return 0
