"""How large a request is, without asking a tokenizer."""

import math
from bisect import bisect_right
from collections.abc import Callable

from minilletta.core.messages import Message, Request, compact_json

Estimate = Callable[[str], int]


def estimate_tokens(text: str) -> int:
    """About one token for every four bytes of UTF-8."""
    return math.ceil(len(text.encode()) / 4)


def message_tokens(message: Message, estimate: Estimate = estimate_tokens) -> int:
    return estimate(message.content + "".join(map(str, message.tool_calls or [])))


def tool_tokens(request: Request, estimate: Estimate = estimate_tokens) -> int:
    return sum(estimate(compact_json(schema)) for schema in request.tools)


def floor_tokens(request: Request, estimate: Estimate = estimate_tokens) -> int:
    """What the request costs before its first message: the system prompt and the tools."""
    return estimate(request.system) + tool_tokens(request, estimate)


def request_tokens(request: Request, estimate: Estimate = estimate_tokens) -> int:
    messages = sum(message_tokens(message, estimate) for message in request.messages)
    return floor_tokens(request, estimate) + messages


def longest_prefix(text: str, tokens: int, estimate: Estimate = estimate_tokens) -> str:
    """As much of the start of `text` as fits in `tokens`."""
    return text[: bisect_right(range(len(text)), tokens, key=lambda n: estimate(text[: n + 1]))]
