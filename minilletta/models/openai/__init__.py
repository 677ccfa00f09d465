"""A real model, behind any server that speaks OpenAI's chat completions."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import httpx

from minilletta.core.errors import ContextOverflow, MinillettaError, ModelError
from minilletta.core.messages import Message, OnText, Reply, Request
from minilletta.core.tokens import request_tokens
from minilletta.models.openai.errors import Refusal, TransientError, diagnose
from minilletta.models.openai.request import adapted, objection, padded, request_body
from minilletta.models.openai.server import Server
from minilletta.models.openai.stream import assemble, read_chunks
from minilletta.models.openai.thinking import Speech
from minilletta.models.openai.window import PADDING, Window
from minilletta.models.openai.wire import Choice, Chunk


class OpenAIModel:
    """Streams each reply from `base_url`. `options`, such as temperature, join every request."""

    def __init__(
        self,
        name: str,
        *,
        base_url: str,
        api_key: str | None = None,
        context_window: int | None = None,
        options: Mapping[str, Any] | None = None,
        writer: str | None = None,
        timeout: float = 600,  # a model on a CPU can take minutes to read a long prompt
        transport: httpx.BaseTransport | None = None,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self.name, self.writer, self._options = name, writer, dict(options or {})
        self._server = Server(base_url, api_key, timeout, transport, sleep)
        self._window = Window(self._server, name, context_window)
        self._unwelcome: list[str] = []  # fields that this server has objected to

    @property
    def context_window(self) -> int:
        return self._window.size

    @context_window.setter
    def context_window(self, tokens: int) -> None:
        self._window.given = tokens

    def complete(self, request: Request, on_text: OnText = lambda text: None) -> Reply:
        return self._server.retrying(lambda: self._attempt(request, on_text, self._unwelcome))

    def _attempt(
        self, request: Request, on_text: OnText, unwelcome: list[str], is_repeat: bool = False
    ) -> Reply:
        speech, sent = Speech(request, on_text), request_tokens(request)
        try:
            with self._post(request, unwelcome) as chunks:
                self._window.ask(is_loaded=True)
                # An answer to a cut prompt is not shown.
                speech.holds |= sent > min(self._window.size, self._window.cut_to)
                reply = assemble(chunks, speech.hear)
        except (Refusal, TransientError) as error:
            if speech.has_begun:  # a retry would show the user the same words again
                raise ModelError(f"{error} The part that arrived was not kept.") from None
            if not isinstance(error, Refusal):
                raise
            if field := objection(error, self._body(request, unwelcome)):
                return self._attempt(request, on_text, [*unwelcome, field])
            if error.status == 200 and not is_repeat:  # it may have been a passing breakdown
                return self._attempt(request, on_text, unwelcome, is_repeat=True)
            raise self._cause(error, request, unwelcome) from None
        self._unwelcome = unwelcome
        if self._window.was_cut(sent, reply, lambda: self._count(padded(request, PADDING))):
            raise ContextOverflow(
                f"The server cut the prompt: it read {reply.prompt_tokens:,} tokens of about "
                f"{sent:,}. To raise Ollama's window, set OLLAMA_CONTEXT_LENGTH."
            )
        return speech.finish(reply)

    def _cause(self, refusal: Refusal, request: Request, unwelcome: list[str]) -> ModelError:
        def send(text: str) -> None:
            probe = Request("", [Message(role="user", content=text)], request.tools)
            with self._post(probe, unwelcome) as chunks:
                # An error may follow the first chunk, which often holds only the role.
                next((c for chunk in chunks for c in chunk.choices if c != Choice()), None)

        # A quarter more, because our estimate is low for code and JSON.
        return diagnose(refusal, send, request_tokens(request) * 5 // 4)

    def _count(self, request: Request) -> int:
        """The server's count of the prompt, or 0 if it gives none."""
        with suppress(MinillettaError), self._post(request, self._unwelcome) as chunks:
            return max((chunk.usage.prompt_tokens or 0 for chunk in chunks), default=0)
        return 0

    def _body(self, request: Request, unwelcome: list[str]) -> dict[str, Any]:
        body = request_body(self.name, request, self._options)
        if request.schema and "json_schema" not in unwelcome:
            self._window.ask()
            if self._window.is_ollama:  # it applies a schema only after thinking, or with none
                body.setdefault("reasoning_effort", "none")
        return adapted(body, unwelcome)

    @contextmanager
    def _post(self, request: Request, unwelcome: list[str]) -> Iterator[Iterator[Chunk]]:
        with self._server.open("chat/completions", self._body(request, unwelcome)) as response:
            yield read_chunks(response, self._server)

    def __repr__(self) -> str:
        return f"OpenAIModel({self.name!r} at {self._server})"
