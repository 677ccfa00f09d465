"""Cutting long text down to size, always leaving a mark where the cut was."""

from dataclasses import replace

from minilletta.core.messages import Message, Request, compact_json
from minilletta.core.tokens import Estimate, floor_tokens, longest_prefix

CLIPPED = " […clipped]"
DROPPED = "\n[…middle dropped…]\n"
SMALLEST_CLIP = 20


def clip(text: str, tokens: int, estimate: Estimate) -> str:
    """`text` if it fits in `tokens`; otherwise its start, and a mark that there was more."""
    if estimate(text) <= tokens:
        return text
    return longest_prefix(text, tokens - estimate(CLIPPED), estimate) + CLIPPED


def drop_middle(text: str, tokens: int, estimate: Estimate) -> str:
    """The start holds the goal and the end holds the latest state, so the middle goes."""
    if estimate(text) <= tokens:
        return text
    half = (tokens - estimate(DROPPED)) // 2
    end = longest_prefix(text[::-1], half, estimate)[::-1]
    return longest_prefix(text, half, estimate) + DROPPED + end


def clip_tool_traffic(request: Request, window: int, estimate: Estimate) -> Request:
    """Keep any one step's calls and results from filling the window. The log has them whole."""
    step_share = (window - floor_tokens(request, estimate)) // 3
    share = step_share
    messages: list[Message] = []
    for message in request.messages:
        if message.tool_calls:
            share = max(SMALLEST_CLIP, step_share // len(message.tool_calls))
            message = _with_short_arguments(message, share, estimate)
        elif message.role == "tool":
            message = message.model_copy(update={"content": clip(message.content, share, estimate)})
        messages.append(message)
    return replace(request, messages=messages)


def _with_short_arguments(message: Message, tokens: int, estimate: Estimate) -> Message:
    def short(value: object) -> object:
        text = value if isinstance(value, str) else compact_json(value)
        return value if estimate(text) <= tokens else clip(text, tokens, estimate)

    calls = [
        call.model_copy(update={"arguments": {k: short(v) for k, v in call.arguments.items()}})
        for call in message.tool_calls or []
    ]
    return message.model_copy(update={"tool_calls": calls})
