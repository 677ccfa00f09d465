from minilletta.core.messages import current_turn_start
from minilletta.core.tokens import CLIPPED


def plan(messages, size, room, summary, pairs=True, keeps_turn=True):
    for cut in range(1, (current_turn_start(messages) if keeps_turn else len(messages)) + 1):
        tail = sum(map(size, messages[cut:]))
        is_orphan = pairs and any(message.role == "tool" for message in messages[cut : cut + 1])
        if not is_orphan and tail <= min(0.7 * room, room - summary):
            return messages[:cut]
    return []


def clip(text, tokens, estimate, counted=CLIPPED):
    if estimate(text) <= tokens:
        return text
    while estimate(text + counted) > tokens:
        text = text[:-1]
    return text + CLIPPED


RIGHT = {
    "v0.4-estimate_tokens": lambda text: (sum(1 if c.isascii() else 4 for c in text) + 3) // 4,
    "v0.4-threshold": lambda window: int(window * 0.75),
    "v0.4-plan_compaction": plan,
    "v0.4-clip": clip,
}

WRONG = {
    "v0.4-estimate_tokens": [
        (lambda text: len(text) // 4, "Chinese"),
        (lambda text: len(text.encode()) // 4, "round up"),
        (lambda text: (len(text.encode()) + 1) // 2, "four characters"),
        (lambda text: (len(text) + 3) // 4 if text.isascii() else len(text), "mix"),
    ],
    "v0.4-threshold": [
        (lambda window: window, "reply"),
        (lambda window: window // 5, "wastes"),
        (lambda window: window // 2, "wastes"),
        (lambda window: window - 4_000, "keeps 4,000"),
    ],
    "v0.4-plan_compaction": [
        (lambda *args: plan(*args, pairs=False), "Rule 1"),
        (lambda *args: plan(*args, keeps_turn=False), "Rule 2"),
        (
            lambda messages, size, room, summary: plan(messages, size, room, 0),
            "summary does not fit",
        ),
        (lambda m, size, room, summary: plan(m, size, room - summary / 0.7, 0), "towards the 70%"),
    ],
    "v0.4-clip": [
        (lambda *args: clip(*args, counted=""), "The mark needs"),
        (lambda text, tokens, estimate: text[: tokens * 4], "End with CLIPPED"),
        (
            lambda text, n, estimate: text if estimate(text) <= n else text[: n - 4] + CLIPPED,
            "More",
        ),
    ],
}
