"""A response, streamed or not, becomes chunks, and the chunks become one reply."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import httpx
from httpx_sse import EventSource
from pydantic import ValidationError

from minilletta.core.errors import ModelError, Rejected
from minilletta.core.limits import MAX_REPLY_CHARACTERS
from minilletta.core.messages import OnText, Reply, ToolCall
from minilletta.models.openai.errors import TransientError, interpret
from minilletta.models.openai.server import TOO_LONG, Server
from minilletta.models.openai.wire import CallPiece, Choice, Chunk, Delta, Usage

FAILED_ENDINGS = ("", "error", "insufficient_system_resource")
CUT_ENDINGS = {
    "length": "The reply was cut short: it reached the server's length limit or filled the window.",
    "content_filter": "The reply was cut short by the server's content filter.",
}


def read_chunks(response: httpx.Response, server: Server) -> Iterator[Chunk]:
    def parse(text: str) -> Chunk:
        data = _parsed(text)
        with suppress(ValidationError):
            if data and not data.get("error") and data.keys() & {"choices", "usage"}:
                return Chunk.model_validate(data)
        raise interpret(200, text, server.key)

    if "text/event-stream" in response.headers["content-type"]:
        for event in EventSource(response).iter_sse():
            if event.data.strip() == "[DONE]":
                break
            if event.data.strip():
                yield parse(event.data)
        else:
            return
    else:
        yield parse(response.read().decode(errors="replace"))
    yield Chunk(choices=[Choice(finish_reason="stop")])  # it ended properly, with a reason or not


def assemble(chunks: Iterable[Chunk], on_text: OnText) -> Reply:
    """Pass text on as it comes, and return the reply only if the server says that it ended."""
    deltas: list[Delta] = []
    ending, usage, size = "", Usage(), 0
    for chunk in chunks:
        usage = chunk.usage if chunk.usage.prompt_tokens else usage
        for choice in chunk.choices:
            deltas.append(delta := choice.delta)
            size += len(delta.content + delta.reasoning)
            size += sum(len(piece.arguments) for piece in delta.tool_calls)
            if size > MAX_REPLY_CHARACTERS:
                raise ModelError(TOO_LONG)
            on_text(delta.content)
            ending = ending or choice.finish_reason
    if ending in FAILED_ENDINGS:
        raise TransientError(f"The server broke off its reply ({ending or 'no reason given'}).")
    text, reasoning = "".join(d.content for d in deltas), "".join(d.reasoning for d in deltas)
    refusal = "".join(delta.refusal for delta in deltas)
    if refusal or (ending == "content_filter" and not text):
        raise Rejected(f"The model refused: {refusal or 'a content filter stopped it.'}")
    return Reply(
        text,
        assemble_calls([piece for delta in deltas for piece in delta.tool_calls]),
        reasoning=reasoning or None,
        extra=_extra(deltas, reasoning),
        warnings=(CUT_ENDINGS[ending],) if ending in CUT_ENDINGS else (),
        cut=ending in CUT_ENDINGS,
        **usage.model_dump(),
    )


def assemble_calls(pieces: list[CallPiece]) -> list[ToolCall]:
    """Add each piece to the latest call that it continues, or else start a call with it."""
    calls: list[CallPiece] = []
    for piece in pieces:
        fitting = [call for call in calls if continues(piece, call)]
        if not (fitting or piece.name) and piece.arguments:  # some give every piece a new id
            fitting = [c for c in calls if c.index == piece.index and _parsed(c.arguments) is None]
        if not fitting:
            calls.append(piece.model_copy())
            continue
        call = ([call for call in fitting if call.index == piece.index] or fitting)[-1]
        starts_over = piece.arguments.startswith("{") and _parsed(call.arguments) is not None
        restates = starts_over or piece.arguments.startswith(call.arguments)
        call.arguments = piece.arguments if restates else call.arguments + piece.arguments
        call.name = call.name or piece.name  # some servers repeat it in every piece
        call.extra_content = call.extra_content or piece.extra_content
    return [ToolCall(**call.model_dump(exclude={"index"}, exclude_none=True)) for call in calls]


def continues(piece: CallPiece, call: CallPiece) -> bool:
    """Whether `piece` is more of `call`. Any label may be missing or reused; `index` may drift."""
    if any(len({*pair} - {""}) == 2 for pair in [(piece.id, call.id), (piece.name, call.name)]):
        return False
    if not piece.name:
        return True
    has_its_id = bool(piece.id and call.id)
    has_moved = None not in (piece.index, call.index) and piece.index != call.index
    if (whole := _parsed(call.arguments)) is None:
        return has_its_id or not has_moved or piece.arguments[:1] not in ("", "{")
    if not piece.arguments:
        return not has_moved
    is_labelled = has_its_id or (piece.index is not None and not has_moved)
    return is_labelled and whole in ({}, _parsed(piece.arguments))


def _extra(deltas: list[Delta], reasoning: str) -> dict[str, Any] | None:
    """The reasoning and the signatures that must go back to the server under their own names."""
    extra = {key: value for delta in deltas for key, value in delta.extra.items()}
    extra |= dict.fromkeys(extra.keys() & {"reasoning", "reasoning_content"}, reasoning)
    if details := [each for delta in deltas for each in delta.reasoning_details]:
        extra["reasoning_details"] = _whole_blocks(details)
    return extra if extra or reasoning else None


def _whole_blocks(pieces: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """OpenRouter streams a block of text in pieces, but its signature covers the whole."""
    blocks = pieces[:1]
    for piece in pieces[1:]:
        last, key = blocks[-1], str(piece.get("type")).removeprefix("reasoning.")
        is_same = all(last.get(label) == piece.get(label) for label in ("type", "index"))
        if is_same and key in ("text", "summary") and not last.get("signature"):
            filled = {name: value for name, value in piece.items() if value}
            blocks[-1] = last | filled | {key: (last.get(key) or "") + filled.get(key, "")}
        else:
            blocks.append(piece)
    return blocks


def _parsed(text: str) -> dict[str, Any] | None:
    """The object that `text` holds, if it holds a whole one."""
    with suppress(ValueError, RecursionError):
        return data if isinstance(data := json.loads(text), dict) else None
    return None
