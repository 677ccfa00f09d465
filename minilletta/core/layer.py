"""A layer: one ability added around the loop. Override only the hooks that you need."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from minilletta.core.events import Event
    from minilletta.core.messages import Message, Reply, Request
    from minilletta.core.seams import Seam
    from minilletta.core.tools import Function
    from minilletta.core.turn import Turn
    from minilletta.host import Host


class Layer:
    # The functions that a user may replace. `host.seams[f]` is `f`, or its replacement.
    seams: ClassVar[tuple[Seam, ...]] = ()
    replaces: ClassVar[type[Layer] | None] = None  # an earlier layer whose job this one takes over
    chinese: ClassVar[str] = ""  # more guidance, for a conversation that is held in Chinese
    host: Host

    def attach(self, host: Host) -> None:
        """Meet the agent and its earlier layers. This writes nothing to disk."""
        self.host = host

    def set_up(self) -> None:
        """Create or repair what the layer keeps on disk. Skipped when the agent is only read."""

    def tools(self) -> list[Function]:
        """Typed functions that the model may call."""
        return []

    def guidance(self) -> str:
        """Text for the system prompt, on when to call the tools. Left out of a tiny window."""
        return ""

    def before_turn(self, turn: Turn) -> None:
        """Act before the user's message is logged."""

    def prepare(self, turn: Turn, request: Request) -> Request:
        """Shape a request. One step may be prepared more than once."""
        return request

    def make_room(self, turn: Turn, request: Request) -> bool:
        """See the finished request. Return True after shrinking the context, to prepare anew."""
        return False

    def on_overflow(self, turn: Turn, request: Request) -> bool:
        """The model refused the request as too large. Return True to have it tried again."""
        return False

    def after_step(self, turn: Turn, request: Request, reply: Reply) -> None:
        """See what the model answered."""

    def after_event(self, turn: Turn, event: Event) -> None:
        """Hear what the loop or another layer has just done."""

    def after_turn(self, turn: Turn) -> None:
        """Act once the answer is logged and the conversation is unlocked."""

    def prepare_evidence(self, message: Message) -> Message:
        """Shape a logged message before the reflector reads it."""
        return message
