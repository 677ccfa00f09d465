"""How much a server really reads: what it says, and whether it cut a prompt without saying."""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from minilletta.core.errors import ModelError
from minilletta.core.messages import Reply
from minilletta.core.tokens import ASSUMED_WINDOW
from minilletta.models.openai.server import Server

PADDING = 64  # tokens
SMALLEST_WINDOW = 256


class Window:
    def __init__(self, server: Server, model: str, given: int | None) -> None:
        self.server, self.model, self.given = server, model, given
        self.served: int | None = None
        self.is_asked = self.is_ollama = False
        self.is_settled = bool(given and server.transport)  # a replay has no answer to give
        self.cut_to = math.inf  # how much the server read of the last prompt that it cut
        self.rate = 1.0  # the fewest real tokens for each estimated one, in a prompt read whole

    @property
    def size(self) -> int:
        if not self.is_asked:
            self.ask()
        return min(filter(None, (self.given, self.served)), default=ASSUMED_WINDOW)

    def ask(self, is_loaded: bool = False) -> None:
        """Ollama and LM Studio know the window only after a request has loaded the model."""
        if not self.is_settled:
            with suppress(ValueError, LookupError, TypeError, AttributeError):  # another shape
                self.served = next((int(size) for size in self._reports() if size), None)
            self.is_asked, self.is_settled = True, is_loaded or bool(self.served)

    def was_cut(self, sent: int, reply: Reply, count_padded: Callable[[], int]) -> bool:
        """A low count may only be an efficient tokenizer, or a cache. So add to the start of the
        prompt: the count then grows, unless the server is dropping that part."""
        counted, served = reply.prompt_tokens or 0, self.served
        if served and counted >= served:
            return True
        read, expected = max(counted, reply.cached_tokens or 0), self.rate * sent
        if served:
            is_short = expected > served / 2 and read < 0.7 * expected
            is_suspect = is_short or expected > served or counted > 0.9 * served
        else:
            is_short = read < 0.7 * expected or (read.bit_count() == 1 and read < expected)
            is_suspect = (is_short and counted >= SMALLEST_WINDOW) or expected > self.cut_to
        if not (counted and is_suspect):
            return False
        if count_padded() < counted + PADDING / 2:
            self.cut_to = read
            return True
        self.rate, self.cut_to = min(self.rate, read / sent), max(self.cut_to, read)
        return False

    def _reports(self) -> Iterator[Any]:
        listed = self._get("models").get("data") or []
        for entry in listed:
            if entry["id"] == self.model or len(listed) == 1:  # llama.cpp answers to any name
                yield (entry.get("meta") or {}).get("n_ctx")  # llama.cpp
                yield entry.get("max_model_len") or entry.get("context_length")  # vLLM, OpenRouter
        for entry in self._get("../api/ps").get("models") or []:  # Ollama
            if entry["name"].lower() in (self.model.lower(), f"{self.model}:latest".lower()):
                self.is_ollama = True
                yield entry.get("context_length")
        for entry in self._get("../api/v1/models").get("models", []):  # LM Studio
            for instance in entry["loaded_instances"]:
                if self.model in (entry["key"], instance["id"]):
                    yield instance["config"]["context_length"]

    def _get(self, path: str) -> Any:
        with suppress(ModelError, ValueError), self.server.open(path) as response:
            return json.loads(response.read())
        return {}
