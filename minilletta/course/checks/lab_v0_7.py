"""The functions that the learner writes in lab v0.7."""

from itertools import product

from minilletta.course.checks.v0_7 import gives_up_and_hides_no_bug, retried
from minilletta.course.checks.variety import samples
from minilletta.course.exercise import Attempt, Function, Sheet, hints
from minilletta.layers.sync import decide_sync, retry_sync, stale_notice
from minilletta.store.sync.state import Overtaken, Result, Unreachable

YOUR_TURN = Sheet("v0.7")


@YOUR_TURN.task(decide_sync, "Choose the moves", is_replaceable=True)
@hints(
    "Deal first with the one case that must wait: behind and dirty.",
    "Then build a list: a pull if we are behind, and after it a push if we are ahead.",
)
def check_decide(answer: Function) -> None:
    for rng in samples(5):
        ahead, behind = rng.randint(1, 9), rng.randint(1, 9)
        for given, expected, advice in [
            ((0, 0, False), [], "Both sides have the same commits, so no move is needed."),
            ((ahead, 0, False), ["push"], "Only the remote lacks commits. One push sends all."),
            ((0, behind, False), ["pull"], "Only we lack commits. One pull brings all."),
            ((ahead, behind, False), ["pull", "push"], "Do both. A push is refused until we pull."),
            ((0, behind, True), ["wait"], "A pull could overwrite the uncommitted edits."),
            ((ahead, behind, True), ["wait"], "We may not pull, and a push would be refused."),
            ((ahead, 0, True), ["push"], "Uncommitted edits hold up a pull, but not a push."),
            ((0, 0, True), [], "There is nothing to pull, so there is nothing to wait for."),
        ]:
            tried = Attempt(answer, *given)
            tried.returns(list, str(expected))
            tried.equals(expected, advice)


@YOUR_TURN.task(retry_sync, "Try again, or give up", is_replaceable=True)
@hints(
    "Loop over `range(tries)`, with `return attempt()` inside a `try`.",
    "Give each of the two errors its own `except`. After the loop, return the failure.",
)
def check_retry(answer: Function) -> None:
    race, pushed, conflict = Overtaken(), Result(status="pushed"), Result(status="conflict")
    cases: list[tuple[list[Result | Exception], str, str]] = [
        ([pushed], "pushed", "Return the attempt's own result as soon as there is one."),
        ([conflict], "conflict", "A conflict is a result too. Trying again would not cure it."),
        ([race, race, pushed], "pushed", "Try again after each Overtaken."),
        ([race] * 5, "unreachable", "Use all of the `tries`, and then return a failure."),
        ([Unreachable("down")], "unreachable", "The user is waiting, so give up at once."),
        ([race, Unreachable("down")], "unreachable", "Give up at the first Unreachable."),
    ]
    for script, status, advice in cases:
        tried, calls = retried(answer, 5, *script)
        expected = f"status {status!r}, from call {len(script)}"
        result = tried.returns(Result, expected)
        actual = f"status {result.status!r}, from call {calls}"
        tried.require(actual == expected, advice, expected, actual)
        advice = "Say why in `detail`. An Unreachable has a text, but an Overtaken has none."
        tried.require(status != "unreachable" or result.detail, advice, "a detail")
    gives_up_and_hides_no_bug(answer)


@YOUR_TURN.task(stale_notice, "Say that memory may be stale", is_replaceable=True)
@hints(
    "Make a dictionary from each of the three bad statuses to its cause.",
    "`last_synced[:10]` is the date, but look first whether it is None.",
)
def check_notice(answer: Function) -> None:
    days = ["2026-03-02", "2027-11-30", None]
    for status, day in product(["clean", "pushed"], days):
        advice = "Memory is up to date. A notice on every turn is soon ignored."
        Attempt(answer, status, day and f"{day}T09:00:00Z").equals(None, advice)
    for day in days:
        notices: list[str] = []
        for status in ("unreachable", "conflict", "dirty"):
            tried, word = Attempt(answer, status, day and f"{day}T09:00:00Z"), day or "never"
            notice = tried.returns(str, f"a notice with {word!r} in it")
            advice = "Say when it last synced, so that the reader can judge what may be missing."
            tried.require(word in notice.lower(), advice, f"a notice with {word!r} in it")
            advice = "Another status got the same notice. Each has its own cure, so give the cause."
            tried.require(notice not in notices, advice, "a notice that names this cause")
            notices.append(notice)
