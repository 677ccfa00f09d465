"""A turn: one message from the user, and all that happens until the agent has answered it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from minilletta.core.errors import ContextOverflow, ModelError, Status
from minilletta.core.events import Event, Kind, Listener
from minilletta.core.limits import MAX_CALLS_IN_A_REPLY, MAX_REPLY_CHARACTERS
from minilletta.core.markup import defuse, reminder
from minilletta.core.messages import Message, Model, Reply, Request, ToolCall, as_reply
from minilletta.core.pairing import paired
from minilletta.core.text import printable
from minilletta.core.tokens import TokenUsage
from minilletta.core.tools import Tool, ToolResult
from minilletta.core.written_calls import Screen, meant_calls, names_a_tool, sent_back, settled

if TYPE_CHECKING:
    from minilletta.core.layer import Layer
    from minilletta.store.log import Conversation

MAX_STEPS = 8
OVERFLOW_RETRIES = 3

current_turn: ContextVar[Turn | None] = ContextVar("current_turn", default=None)


@dataclass(repr=False)
class Turn:
    """What the loop works with while the turn runs, and the record of it afterwards."""

    conversation: Conversation
    model: Model
    system: str  # the raw system prompt, before any layer has added memory to it
    tools: dict[str, Tool]
    layers: Sequence[Layer] = ()
    on_event: Listener | None = None
    max_steps: int = MAX_STEPS
    user_text: str = ""
    text: str = ""
    requests: list[Request] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    reminders: list[str] = field(default_factory=list)
    has_user: bool = True  # False when only our own code reads the answer
    usage: TokenUsage = field(default_factory=TokenUsage)

    @property
    def steps(self) -> int:
        return len(self.requests)

    @property
    def system_prompt(self) -> str:
        """The system prompt of the last step, as the model received it."""
        return self.requests[-1].system

    @property
    def ran_out(self) -> bool:
        """Whether the loop stopped while the model was still calling tools."""
        kinds = [event.kind for event in self.events if event.kind in ("step", "tool_result")]
        return kinds[-1:] == ["tool_result"]

    @property
    def warnings(self) -> list[str]:
        return [event.text for event in self.events if event.kind == "warning"]

    def emit(self, kind: Kind, text: str = "", detail: Any = None, status: Status = "ok") -> None:
        """Tell the layers, and whoever is watching, what has just happened."""
        self.events.append(event := Event(kind, text, detail, status))
        for layer in self.layers:
            layer.after_event(self, event)
        if self.on_event:
            self.on_event(event)

    def remind(self, text: str, advice: str = "") -> None:
        """Tell the user now, and the model for this turn only. `advice` is for the user alone."""
        self.reminders.append(printable(text))
        self.emit("warning", printable(f"{text} {advice}".strip()))

    def prepare(self) -> Request:
        """The next request: the prompt, the context and the tools, as the layers shape them."""
        messages = [_as_plain_text(message) for message in paired(self.conversation.context())]
        if self.reminders:
            text = reminder(defuse("\n".join(self.reminders)))
            asked = max((n for n, m in enumerate(messages) if m.is_from_user), default=0)
            messages.insert(asked, Message(role="user", content=text, kind="reminder"))
        request = Request(self.system, messages, [tool.schema for tool in self.tools.values()])
        for layer in self.layers:
            request = layer.prepare(self, request)
        return request

    def ask_model(self) -> Reply:
        """One step: send a request, and log the reply."""
        self.emit("step", detail=self.steps + 1)
        request = self.prepare()
        if any(layer.make_room(self, request) for layer in self.layers):
            request = self.prepare()
        request, reply = self._complete_if_it_fits(request)
        self.requests.append(request)
        reply = replace(reply, tool_calls=self._with_unique_ids(reply.tool_calls))
        kept = {"reasoning": reply.reasoning, "extra": reply.extra}
        self.conversation.add("assistant", reply.text, tool_calls=reply.tool_calls or None, **kept)
        for warning in reply.warnings:
            self.emit("warning", warning)
        for layer in self.layers:
            layer.after_step(self, request, reply)
        return reply

    def add_result(self, call: ToolCall, result: str) -> None:
        """Log a tool's result, so that the next request shows it to the model."""
        status = result.status if isinstance(result, ToolResult) else None
        logged = self.conversation.add("tool", result, tool_call_id=call.id, status=status)
        self.emit("tool_result", str(result), call, logged.result_status)

    def say(self, text: str) -> str:
        """Answer the user in the agent's own words, without asking the model."""
        self._on_text(text)
        return self.conversation.add("assistant", text).content

    def _complete_if_it_fits(self, request: Request) -> tuple[Request, Reply]:
        for _ in range(OVERFLOW_RETRIES):
            try:
                return self._complete(request)
            except ContextOverflow:
                if not any(layer.on_overflow(self, request) for layer in self.layers):
                    raise
                request = self.prepare()
        return self._complete(request)

    def _complete(self, request: Request, may_send_back: bool = True) -> tuple[Request, Reply]:
        screen = Screen(self._on_text, self.tools)
        reply = as_reply(self.model.complete(request, screen.hear), "model's complete")
        self.usage.add(request, reply)
        _check_size(reply)
        if reply.cut:  # a small model may repeat one call until the server stops it
            reply = replace(reply, tool_calls=[*{str(c): c for c in reply.tool_calls}.values()])
        if names_a_tool(reply.text, self.tools):
            given = [request.system, *(m.content for m in request.messages if m.role == "user")]
            asked = self.user_text if self.has_user else "\n".join(given)
            meant = meant_calls(reply.text, asked, self.has_user, not may_send_back)
            if may_send_back and not (reply.tool_calls or meant):
                self.emit("warning", "The model wrote a tool call as text, and is asked again.")
                again = sent_back(request, reply, self.user_text if self.has_user else "")
                return self._complete(again, may_send_back=False)
            reply = settled(reply, meant)
        screen.finish(reply.text)
        return request, reply

    def _on_text(self, text: str) -> None:
        self.emit("text", text)

    def _with_unique_ids(self, calls: list[ToolCall]) -> list[ToolCall]:
        """A result finds its call by id, and not every model supplies good ones."""
        if len({call.id for call in calls} - {""}) == len(calls):
            return calls
        new_id = self.conversation.clock.new_id
        return [call.model_copy(update={"id": new_id("call")}) for call in calls]

    def __repr__(self) -> str:
        trace = [f"{event.mark} {event.text}" for event in self.events if event.mark]
        return "\n".join([*trace, self.text])


@contextmanager
def running(turn: Turn) -> Iterator[None]:
    """Let a tool find the turn that called it. Each thread has its own."""
    token = current_turn.set(turn)
    try:
        yield
    finally:
        current_turn.reset(token)


def _check_size(reply: Reply) -> None:
    calls = reply.tool_calls
    size = len(reply.text) + len(reply.reasoning or "") + sum(len(str(call)) for call in calls)
    if size > MAX_REPLY_CHARACTERS or len(calls) > MAX_CALLS_IN_A_REPLY:
        raise ModelError(
            f"The model's reply has {size:,} characters and {len(calls):,} tool calls; "
            f"the limits are {MAX_REPLY_CHARACTERS:,} and {MAX_CALLS_IN_A_REPLY}."
        )


def _as_plain_text(message: Message) -> Message:
    """Only a layer may speak in tags; the same tags from anyone else are just text."""
    content = message.content if message.is_reminder else defuse(message.content)
    same = content == message.content
    return message if same else message.model_copy(update={"content": content})
