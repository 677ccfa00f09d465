"""Small models sometimes write a tool call as text. It is run or sent back, never an answer."""

import json
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from minilletta.core.markup import defuse, reminder
from minilletta.core.messages import Message, OnText, Reply, Request, ToolCall
from minilletta.core.text import shortened

CORRECTION = (
    "Your tool call was only text, so nothing ran. If it should run, send the call alone. "
    "If not, answer the user again."
)
NOT_RUN = "\n\n(That tool call is only text. It did not run.)"
OPENING = re.compile(r"[{\[<`]")
WRAPPING = re.compile(r"</?\w*(?:tool|function)\w*>|\[TOOL_CALLS\]|<\|\w+\|>|```\w*", re.IGNORECASE)
CALL_START = re.compile(r'\{\s*"(?:name|tool|tool_name|function|arguments|parameters|type|id)"')
NAME = re.compile(
    r"""["'](?:name|tool|tool_name|function)["']\s*:\s*["'](\w+)"""  # as JSON
    r"|<function=(\w+)|\b(\w+)\(\s*(?:\{|\w+\s*=)"  # as a tag, or as Python
)
ONLY_A_CALL = re.compile(r'\s*(<tool\w*>\s*)?\{\s*"name":\s*"\w+",\s*"arguments":')
UNDECIDED_CHARACTERS = REPEATED_CHARACTERS = 200


def names_a_tool(text: str, tools: Container[str]) -> bool:
    """Whether `text` holds a call of an offered tool, even a broken one, or is a made-up call."""
    is_made_up = tools and ONLY_A_CALL.match(text)
    return bool(is_made_up) or any("".join(name) in tools for name in NAME.findall(text))


def meant_calls(text: str, asked: str, has_user: bool, is_repeated: bool) -> list[ToolCall]:
    """The written calls that cannot be quotations of, or answers about, what was `asked`."""
    written = dict(_calls_in(text))
    is_named = has_user and any(call.name in asked for call in written.values())
    if not has_user:  # a call in its transcript is only evidence, and one in its prompt an example
        quoted = [call for _, call in _calls_in(asked) if call.arguments]
        written = {source: call for source, call in written.items() if call not in quoted}
    if not written or "```" in text or (is_named and not is_repeated):
        return []
    if not _without(written, text):
        return [*written.values()]
    first, call = next(iter(written.items()))
    before = _without([], text.partition(first)[0])
    # A colon or a word would introduce a quotation. After a call, a model may make up its result.
    stands_apart = not before or (is_repeated and before.endswith(tuple(".!。！")))
    return [call] if not has_user or (stands_apart and not is_named) else []


def sent_back(request: Request, reply: Reply, asked: str) -> Request:
    """Only the model knows whether it meant the call or quoted it, so ask."""
    said = Message(role="assistant", content=reply.text)
    # A small model answers what it read last, so that must be the user and not our note.
    again = defuse(shortened(asked, REPEATED_CHARACTERS))
    note = Message(role="user", content=f"{reminder(CORRECTION)}\n\n{again}", kind="reminder")
    return replace(request, messages=[*request.messages, said, note])


def settled(reply: Reply, meant: list[ToolCall]) -> Reply:
    """The reply with no text posing as a call: each is dropped, run, or marked as not run."""
    if reply.tool_calls:
        written = dict(_calls_in(reply.text))
        return replace(reply, text=_without(written, reply.text)) if written else reply
    if meant:
        calls = [call.model_copy(update={"was_text": True}) for call in meant]
        return replace(reply, text="", tool_calls=calls)
    warning = "The model wrote a tool call as text, and it did not run."
    return replace(reply, text=reply.text + NOT_RUN, warnings=(*reply.warnings, warning))


def _without(sources: Iterable[str], text: str) -> str:
    """The prose that is left when these calls, and the marks around them, are taken out."""
    for source in sources:
        text = text.replace(source, "")
    return WRAPPING.sub("", text).strip("[], \n")


def _calls_in(text: str) -> Iterator[tuple[str, ToolCall]]:
    for start in (match.start() for match in CALL_START.finditer(text)):
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            data, end = json.JSONDecoder().raw_decode(text, start)
            arguments = data["arguments"] if "arguments" in data else data["parameters"]
            if isinstance(arguments, dict):  # as text, they get the check for half a character
                arguments = json.dumps(arguments)
            yield text[start:end], ToolCall(name=data["name"], arguments=arguments)


class Screen:
    """Passes a reply on as it arrives, but holds back what may turn out to be a written call."""

    def __init__(self, show: OnText, tools: Container[str]) -> None:
        self.show, self.tools = show, tools
        self.shown = self.held = ""
        self.is_call = False

    def hear(self, piece: str) -> None:
        self.held += piece
        # With one shown character before it, a brace in mid-answer is not the answer's start.
        self.is_call = self.is_call or names_a_tool(self.shown[:1] + self.held, self.tools)
        opening = OPENING.search(self.held, max(0, len(self.held) - UNDECIDED_CHARACTERS))
        if not self.is_call:
            self._release(opening.start() if opening and self.tools else len(self.held))

    def finish(self, text: str) -> None:
        """Show what is still missing of the reply's final `text`."""
        if self.is_call:
            self.held = text[len(self.shown) :]
        self._release(len(self.held))

    def _release(self, size: int) -> None:
        if size:
            self.show(self.held[:size])
            self.shown, self.held = self.shown + self.held[:size], self.held[size:]
