"""A model that plays back set replies, for staging what the mock would never do."""

from minilletta.core.errors import ModelError
from minilletta.core.messages import OnText, Reply, Request
from minilletta.models.mock import MOCK_WINDOW


class ScriptedModel:
    """Gives its replies in order. A string stands for a plain answer; an exception is raised."""

    name = "scripted"

    def __init__(
        self, *replies: Reply | str | Exception, context_window: int = MOCK_WINDOW
    ) -> None:
        self.replies = list(replies)
        self.context_window = context_window
        self.requests: list[Request] = []

    def complete(self, request: Request, on_text: OnText) -> Reply:
        self.requests.append(request)
        if not self.replies:
            raise ModelError("The scripted model has no replies left.")
        reply = self.replies.pop(0)
        if isinstance(reply, Exception):
            raise reply
        reply = Reply(reply) if isinstance(reply, str) else reply
        if reply.text:
            on_text(reply.text)
        return reply
