"""When to compact, and which messages to evict."""

from collections.abc import Callable

from minilletta.core.messages import Message

Size = Callable[[Message], int]


def threshold(window: int) -> int:
    """The request size that triggers compaction. The rest of the window is for the reply."""
    return window - min(16_384, window // 5)


def summary_budget(window: int) -> int:
    return window // 10


def current_turn_start(messages: list[Message]) -> int:
    """Where the turn that is still being answered begins; the end, if none is."""
    spoken = [message for message in messages if message.kind is None]
    if not spoken or (spoken[-1].role == "assistant" and not spoken[-1].tool_calls):
        return len(messages)
    return max((n for n, message in enumerate(messages) if message.is_from_user), default=0)


def plan_compaction(
    messages: list[Message], size: Size, room: int, summary_tokens: int
) -> list[Message]:
    """The oldest messages, whose going leaves `room` to spare; none if no such cut exists."""
    for percent in range(40, 100, 10):
        cut = max(1, len(messages) * percent // 100)
        while cut < len(messages) and messages[cut].role == "tool":
            cut += 1  # a result leaves with its call
        if cut > current_turn_start(messages):
            break
        tail = sum(map(size, messages[cut:]))
        if tail <= 0.7 * room and tail + summary_tokens <= room:
            return messages[:cut]
    return []


def plan_fallback(messages: list[Message], size: Size, room: int) -> list[Message]:
    """All before the current turn and, if that alone overfills `room`, its earlier steps too."""
    start = current_turn_start(messages)
    steps = [n for n in range(start, len(messages)) if messages[n].tool_calls]
    is_too_long = sum(map(size, messages[start:])) > room
    return messages[:start] + (messages[start + 1 : steps[-1]] if steps and is_too_long else [])
