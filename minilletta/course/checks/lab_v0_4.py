"""The functions that the learner writes in lab v0.4."""

from collections.abc import Callable
from typing import Any

from minilletta.core.messages import Message, ToolCall, current_turn_start
from minilletta.core.tokens import CLIPPED, clip, estimate_tokens
from minilletta.course.checks.variety import samples, words
from minilletta.course.exercise import Attempt, Function, Sheet, hints
from minilletta.layers.compaction import plan_compaction, threshold

YOUR_TURN = Sheet("v0.4")


SPEAKERS: dict[str, dict[str, Any]] = {
    "user": {"role": "user"},
    "answer": {"role": "assistant"},
    "call": {"role": "assistant", "tool_calls": [ToolCall(name="memory_read")]},
    "result": {"role": "tool"},
    "summary": {"role": "user", "kind": "summary"},
    "update": {"role": "user", "kind": "memory_update"},
}


def laid_out(layout: str) -> tuple[list[Message], Callable[[Message], int]]:
    """Messages and their sizes. Each word of `layout` is a speaker, and a size after a colon."""
    pairs = [word.split(":") for word in layout.split()]
    messages = [Message(id=f"msg-{n}", **SPEAKERS[who]) for n, (who, _) in enumerate(pairs)]
    sizes = {m.id: int(size) for m, (_, size) in zip(messages, pairs, strict=True)}
    return messages, lambda message: sizes[message.id]


@YOUR_TURN.task(estimate_tokens, "Estimate tokens", is_replaceable=True)
@hints(
    "`text.encode()` gives the bytes of a text in UTF-8.",
    "Divide their number by 4, and round up with `math.ceil`.",
)
def check_estimate(estimate: Function) -> None:
    def expect(text: str, low: float, high: float, advice: str) -> None:
        shown = repr(text) if len(text) < 20 else f"{text[:12]!r}… ({len(text)} characters)"
        tried = Attempt(estimate, text, given=shown)
        wanted = f"from {low:.0f} to {high:.0f}"
        tried.require(low <= tried.returns(int, wanted) <= high, advice, wanted)

    for rng in samples():
        english = " ".join(words(rng, 40))[: rng.randint(150, 200)]
        size = len(english)
        expect(english, size // 5, size // 3 + 1, "English has about four characters to a token.")
        advice = "A Chinese character needs about 0.75 tokens. How many bytes does it take?"
        expect("数据库端口" * size, 3 * size, 6 * size, advice)
    expect("We meet in May. " * 5 + "成都", 17, 30, "One text may mix the two languages.")
    expect("a", 1, 1, "Any text needs at least one token, so round up.")
    expect("", 0, 1, "An empty text needs none.")


@YOUR_TURN.task(threshold, "Choose the threshold", is_replaceable=True)
@hints(
    "Decide how much to reserve for the reply, and subtract that from the window.",
    "A fifth of the window is a good reserve. `//` keeps the result a whole number.",
)
def check_threshold(answer: Function) -> None:
    for window in (1_200, 4_096, 200_000, *(rng.randint(1_000, 60_000) for rng in samples())):
        tried = Attempt(answer, window)
        wanted = f"from {window * 2 // 3:,} to {window - min(window // 10, 4_000):,}"
        limit = tried.returns(int, wanted)
        is_early = window - limit >= min(window // 10, 4_000)
        tried.require(is_early, "That leaves too little of the window for the reply.", wanted)
        advice = f"That keeps {window - limit:,} tokens for the reply, and wastes too many."
        tried.require(limit >= window * 2 // 3, advice, wanted)


@YOUR_TURN.task(plan_compaction, "Plan the cut", is_replaceable=True)
@hints(
    "Loop over the possible cuts, and return `messages[:cut]` at the first good one.",
    "Rule 2 limits the loop: no cut may be above `current_turn_start(messages)`.",
    "Skip a cut if `messages[cut]` exists and has the role 'tool'. Then add up the sizes "
    "of `messages[cut:]`, and compare with both limits of rule 3.",
)
def check_plan(plan: Function) -> None:
    def expect(layout: str, room: int, summary_tokens: int) -> None:
        messages, size = laid_out(layout)
        given = (
            f"messages, with their sizes: {layout}\nroom={room}, summary_tokens={summary_tokens}"
        )
        tried = Attempt(plan, messages, size, room, summary_tokens, given=given)

        def flaw(cut: int) -> str:
            tail = sum(map(size, messages[cut:]))
            if cut > current_turn_start(messages):
                return "Rule 2: that evicts the question which the model has yet to answer."
            if cut < len(messages) and messages[cut].role == "tool":
                return "Rule 1: what is kept begins with a result, whose call has gone."
            if tail > 0.7 * room:
                return f"Rule 3: what is kept has {tail} tokens, which is over 70% of the room."
            if tail + summary_tokens > room:
                return f"Rule 3: the summary does not fit beside the {tail} tokens that are kept."
            return ""

        good = [cut for cut in range(1, len(messages) + 1) if not flaw(cut)]
        wanted = f"the first {' or '.join(map(str, good))} messages" if good else "[]"
        evicted = tried.returns(list, wanted)
        is_start = evicted == messages[: len(evicted)]
        advice = "Return the messages to evict, which are the oldest, and not those to keep."
        tried.require(is_start, advice, wanted, "a list that is not the start of `messages`")
        actual = f"the first {len(evicted)} messages" if evicted else "[]"
        missed = "A cut keeps all three rules. It may be exactly at `current_turn_start(messages)`,"
        missed += " and the summary does not count towards the 70%."
        problem = flaw(len(evicted)) if evicted else missed
        tried.require(len(evicted) in (good or [0]), problem, wanted, actual)

    expect("user:40 answer:20 user:10 answer:10 user:10 answer:10 user:10", 100, 5)
    expect("user:9 answer:9 user:30 answer:30 user:30 answer:9 user:9", 100, 5)
    expect("user:50 call:30 result:9 result:9 result:9 answer:9 user:9", 100, 5)
    expect("user:9 answer:9 user:9 call:60 result:30 answer:9 user:9 answer:9 user:9", 100, 5)
    expect("user:60 answer:20 user:20 answer:15 user:15 answer:10 user:10", 100, 75)
    expect("user:9 answer:9 user:70 call:9 result:9", 100, 5)
    for rng in samples():
        turns = rng.choices(["user answer", "user call result result answer"], k=4)
        speakers = [*" ".join(turns).split(), "user"]
        expect(" ".join(f"{who}:{rng.randint(10, 30)}" for who in speakers), 90, rng.randint(5, 50))


@YOUR_TURN.task(clip, "Clip a summary", is_replaceable=True)
@hints(
    "There are two cases. Deal first with a text that fits.",
    "The mark takes `estimate(CLIPPED)` tokens. `longest_prefix` can fill the rest.",
)
def check_clip(answer: Function) -> None:
    def expect(text: str, tokens: int, estimate: Callable[[str], int], counted: str) -> None:
        given = f"{text!r}, {tokens} tokens, and an estimate that counts {counted}"
        tried = Attempt(answer, text, tokens, estimate, given=given)
        if estimate(text) <= tokens:
            tried.equals(text, "A text that fits comes back unchanged, with no mark.")
            return
        wanted = f"its start and then {CLIPPED!r}, in at most {tokens} tokens"
        result = tried.returns(str, wanted)
        start = result.removesuffix(CLIPPED)
        tried.require(start != result, "End with CLIPPED, so the model knows of the cut.", wanted)
        tried.require(text.startswith(start), "Keep the start of the text, as it is.", wanted)
        advice = f"That has {estimate(result)} tokens by `estimate`. "
        is_close = estimate(start) <= tokens
        advice += "The mark needs some too." if is_close else "Pass it on to `longest_prefix`."
        tried.require(estimate(result) <= tokens, advice, wanted)
        tried.require(estimate(result) > tokens * 0.6, "More of the text would fit.", wanted)

    expect("Short.", 20, estimate_tokens, "bytes / 4")
    expect("abcd" * 20, 20, estimate_tokens, "bytes / 4")
    expect("abcd" * 21, 20, estimate_tokens, "bytes / 4")
    expect("我们的数据库端口是五四三三。" * 4, 20, estimate_tokens, "bytes / 4")
    for rng in samples():
        expect(" ".join(words(rng, 14)), rng.randint(30, 40), len, "characters")
