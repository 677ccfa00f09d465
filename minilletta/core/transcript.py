"""Messages as text, for a model that is asked to read a conversation rather than continue it."""

from collections.abc import Iterable

from minilletta.core.markup import defuse, tagged
from minilletta.core.messages import Message

TOOL_RESULT_CHARACTERS = 2_000
SUMMARY_HEADING = "[Summary of earlier messages]\n"


def entry(message: Message) -> str:
    """One message. Its later lines are indented, so that they cannot pass for another speaker's."""
    text = message.content
    if message.kind == "summary":
        text = text.removeprefix(SUMMARY_HEADING)
    if message.role == "tool" and len(text) > TOOL_RESULT_CHARACTERS:
        text = text[:TOOL_RESULT_CHARACTERS] + " [cut]"
    text = " ".join(filter(None, [text, *map(str, message.tool_calls or [])]))
    indented = "\n  ".join(defuse(text).splitlines())
    return f"[{message.created_at[:10]}] {message.role}: {indented}"


def transcript(entries: Iterable[str]) -> str:
    return tagged("transcript", "\n".join(entries))
