"""The functions that the learner writes in lab v0.6."""

from collections.abc import Callable
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from minilletta.core.messages import Message, Role
from minilletta.course.checks.variety import VARIED, samples, words
from minilletta.course.exercise import Attempt, Function, Sheet, hints
from minilletta.layers.reflection import Verdict, finalise, unread_messages
from minilletta.layers.reflector import Outcome
from minilletta.store.memory.merge import Conflict
from minilletta.store.memory.repository import Refused

YOUR_TURN = Sheet("v0.6")


def decision_made(before: str, after: str) -> str:
    """What an edit of one file amounts to: "skip", "add", "replace" or "remove"."""
    old, new = ({line for line in text.splitlines() if line.strip()} for text in (before, after))
    if old - new:
        return "replace" if new - old else "remove"
    return "add" if new - old else "skip"


def reading_order(unread: dict[str, list[Message]]) -> list[str]:
    """The conversations that have unread messages, starting with the one that ended first."""
    waiting = [name for name in unread if unread[name]]
    return sorted(waiting, key=lambda name: unread[name][-1].created_at)


def settle_run(verdict: Verdict, merge: Callable[[], str], watermark: Path, last_id: str) -> bool:
    """Keep a run's work if it is good, and move the watermark if that is safe. True if it moved."""
    if verdict == "failed":
        return False
    if verdict == "merge":
        try:
            merge()
        except (Conflict, Refused):
            return False
    watermark.write_text(last_id)
    return True


@YOUR_TURN.task(decision_made, "Name the decision")
@hints(
    "Make a set of each text's lines, without the empty ones.",
    "`new - old` is what came, and `old - new` is what went. Each is empty or not.",
)
def check_decision(answer: Function) -> None:
    for before, after, expected, advice in [
        ("- a\n", "- a\n- b\n", "add", "A line came, and none went."),
        ("- a\n- b\n", "- a\n- c\n", "replace", "One line went, and another came."),
        ("- a\n- b\n", "- b\n", "remove", "A line went, and none came."),
        ("- a\n- b\n", "- b\n- a\n", "skip", "The same lines in another order are no change."),
        ("- a\n- b", "- a\n\n- b\n", "skip", "An empty line is not a fact."),
        ("- tea\n", "- tea with milk\n", "replace", "Compare whole lines, not parts of the text."),
        ("- a\n", "- b\n- c\n", "replace", "Memory grew, but a line went. Do not just count."),
    ]:
        Attempt(answer, before, after).equals(expected, advice)
    for rng in samples():
        lines, start, end = words(rng, 6), rng.randrange(2), rng.randint(4, 6)
        expected = [["skip", "add"], ["remove", "replace"]][start][end > 4]
        Attempt(answer, "\n".join(lines[:4]), "\n".join(lines[start:end])).equals(expected, VARIED)


@YOUR_TURN.task(reading_order, "Read in order")
@hints(
    "First drop the names whose list is empty. Then sort the rest.",
    "Give `sorted` a `key` that returns the `created_at` of a name's last message.",
)
def check_order(answer: Function) -> None:
    def order_of(days: dict[str, list[int]]) -> Attempt:
        unread = {
            name: [Message(role="user", created_at=f"2026-03-{n:02}T09:00:00Z") for n in numbers]
            for name, numbers in days.items()
        }
        given = f"unread messages that were said on these days of March: {days}"
        tried = Attempt(answer, unread, given=given)
        tried.returns(list, "a list of names")
        left, had = (str([*map(len, each.values())]) for each in (unread, days))
        advice = "Leave the lists of messages as they are: the reflector reads them next."
        tried.require(left == had, advice, f"lists of the lengths {had}", left)
        return tried

    def expect(days: dict[str, list[int]], wanted: list[str], advice: str) -> None:
        order_of(days).equals(wanted, advice)

    expect({"home": [5], "work": [2]}, ["work", "home"], "Return the names, the oldest first.")
    expect({"home": [], "work": [2]}, ["work"], "Leave out a conversation with nothing unread.")
    expect({"home": [1, 9], "work": [4]}, ["work", "home"], "Go by each one's last message.")
    tied = order_of({"home": [3], "work": [3]})
    tied.require(len(tied.value) == 2, "Two may end at the same time. Keep both.", "both names")
    for rng in samples():
        names = words(rng, 4)
        expect({name: [names.index(name) + 1] for name in rng.sample(names, 4)}, names, VARIED)


@YOUR_TURN.task(unread_messages, "Find what is unread", is_replaceable=True)
@hints(
    "Loop over `newest_first`, and `break` at the message whose id is the watermark.",
    "Collect those whose `kind` is None, and reverse the list at the end.",
)
def check_unread(answer: Function) -> None:
    def expect(ids: list[str], watermark: str | None, wanted: list[str], advice: str) -> None:
        roles: dict[str, Role] = {"b": "assistant"}
        kinds = {"s": "summary", "r": "reminder"}
        log = [Message(id=id, role=roles.get(id, "user"), kind=kinds.get(id)) for id in ids]
        given = f"watermark={watermark!r}, and messages with the ids {ids[::-1]}, newest first"
        tried = Attempt(answer, reversed(log), watermark, given=given)
        found = [getattr(m, "id", None) for m in tried.returns(list, f"the messages {wanted}")]
        if None in found:
            advice = "Return the messages themselves."
        elif found == wanted[::-1]:
            advice = "Return them oldest first. Times may be equal, so go by the place in the log."
        tried.require(found == wanted, advice, str(wanted), str(found))

    expect([*"abc"], None, [*"abc"], "With no watermark, all are unread, whoever spoke.")
    expect([*"abcd"], "b", [*"cd"], "The watermark's own message has been read, and all before it.")
    expect([*"abc"], "c", [], "The watermark is at the end, so nothing is unread.")
    for rng in samples():
        ids, read = words(rng, 7), rng.randrange(7)
        expect(ids, ids[read], ids[read + 1 :], "Ids have no order. Go by the place in the log.")
    expect([*"asc"], None, [*"ac"], "Message s is a summary. Leave it out, and keep the others.")
    expect([*"arc"], "a", ["c"], "Message r is a reminder. Leave out every `kind` but None.")
    expect([*"asc"], "s", ["c"], "Message s has a `kind`. Look for the watermark before that.")


@YOUR_TURN.task(finalise, "Judge a run", is_replaceable=True)
@hints(
    "Look for the reason to doubt first: an error outranks any commit.",
    "With no error and no commit, only `decided` tells a good run from a bad one.",
)
def check_finalise(answer: Function) -> None:
    for report in ("", "I have saved it.", "There is nothing to save."):
        for outcome, expected, advice in [
            (Outcome(report, 1, "", True), "merge", "It committed, and its `error` is empty."),
            (Outcome(report, 2, "", True), "merge", "A run may make several commits."),
            (Outcome(report, 0, "", True), "no_changes", "A call said that nothing is needed."),
            (Outcome(report, 0, "", False), "failed", "It made no call. Words prove nothing."),
            (Outcome(report, 1, "timeout", True), "failed", "It stopped halfway through its work."),
            (Outcome(report, 0, "refused", True), "failed", "Any error makes the run fail."),
        ]:
            Attempt(answer, outcome).equals(expected, advice)


@YOUR_TURN.task(settle_run, "Move the watermark")
@hints(
    "Return False early wherever the work did not reach memory.",
    "Put `merge()` in a `try`. Make `watermark.write_text(last_id)` the last thing you do.",
)
def check_settle(answer: Function) -> None:
    def expect(verdict: str, error: Exception | None, old: str | None, file: Path) -> None:
        def held() -> str | None:
            return file.read_text().strip() if file.exists() else None

        def merge() -> str:
            at_merges.append(held())
            if error:
                raise error
            return "3f2a9c1"

        at_merges: list[str | None] = []
        if old:
            file.write_text(old)
        given = f"verdict={verdict!r}, last_id='msg-9', the watermark at {old}"
        given += f", and a merge that raises {type(error).__name__}" if error else ""
        tried = Attempt(answer, verdict, merge, file, "msg-9", given=given)
        merges, moves = int(verdict == "merge"), verdict != "failed" and not error
        advice = 'Call `merge` once if the verdict is "merge", and never otherwise.'
        tried.require(len(at_merges) == merges, advice, f"calls: {merges}", f"{len(at_merges)}")
        advice = "Merge first, before you even open the file. The process may die between the two."
        tried.require({*at_merges} <= {old}, advice, f"{old} during the merge", str(at_merges))
        wanted = "msg-9" if moves else old
        advice = "The file must now hold only `last_id`, or that run is read again for ever."
        advice = advice if moves else "That run's work is not in memory. It must be read again."
        tried.require(held() == wanted, advice, f"the watermark at {wanted}", f"at {held()}")
        tried.equals(moves, "Return True if the watermark moved, and False if not.")

    runs: list[tuple[str, Exception | None]] = [
        (v, None) for v in ("merge", "no_changes", "failed")
    ]
    runs += [("merge", Conflict([])), ("merge", Refused("memory is full"))]
    for old, (verdict, error) in product(("msg-3", None), runs):
        with TemporaryDirectory() as folder:
            expect(verdict, error, old, Path(folder, "watermark"))
