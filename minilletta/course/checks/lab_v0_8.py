"""The functions that the learner writes in lab v0.8."""

import json
from functools import wraps
from typing import Any

from minilletta.course.checks.v0_8 import try_change
from minilletta.course.checks.variety import VARIED, samples, some, words
from minilletta.course.exercise import Attempt, Function, Mistake, Sheet, hints
from minilletta.store.memory.files import Files
from minilletta.store.memory.git import AGENT, USER, Author
from minilletta.store.memory.repository import Change
from minilletta.store.memory.validation import LIMITS_FILE

YOUR_TURN = Sheet("v0.8")


def leaking_paths(change: Change, secrets: list[str]) -> list[str]:
    """The files that hold one of `secrets` after this change, and did not hold it before."""

    def held(files: Files, path: str) -> set[str]:
        return {secret for secret in secrets if secret in files.get(path, "")}

    return [path for path in change.paths if held(change.after, path) - held(change.before, path)]


def hide_secrets(text: str, secrets: list[str]) -> str:
    """`text`, with "[redacted]" in place of each of `secrets`."""
    for secret in sorted(secrets, key=len, reverse=True):  # a short one may be part of a long one
        text = text.replace(secret, "[redacted]")
    return text


def locked_paths(change: Change) -> list[str]:
    """The files that this change touches, and that its author must leave alone."""
    if change.is_by_owner:
        return []
    listed = json.loads(change.before.get(LIMITS_FILE, "{}")).get("readOnlyFiles", [])
    return [path for path in change.paths if path == LIMITS_FILE or path in listed]


def apply_approved(change: Change, now: Files) -> Files | None:
    """The files `now`, with a held change made; None if a file that it touches has changed."""
    if any(now.get(path) != change.before.get(path) for path in change.paths):
        return None
    untouched = {path: text for path, text in now.items() if path not in change.paths}
    return untouched | {path: change.after[path] for path in change.paths if path in change.after}


def _has_paths(tried: Attempt, paths: list[str], advice: str) -> None:
    found = tried.returns(list, str(paths))
    tried.require(sorted(map(str, found)) == sorted(paths), advice, str(paths))


@YOUR_TURN.task(leaking_paths, "Find the leak")
@hints(
    "Go through `change.paths`. `change.before.get(path, '')` also suits a new file.",
    "A file leaks if any one secret is in its new text and not in its old text.",
)
def check_leaks(answer: Function) -> None:
    clean, leak = {"a.md": "- tea"}, {"a.md": "- pin k9x2"}
    for before, after, paths, advice in [
        (clean, leak, ["a.md"], "That file gains a secret. Return its path."),
        (clean, {"a.md": "- coffee"}, [], "There is no secret in that."),
        (leak, {"a.md": "- pin k9x2\n- k9x2"}, [], "That secret was already there."),
        (clean, {"a.md": "PIN=k9x2."}, ["a.md"], "A secret need not have spaces around it."),
        (leak, {}, [], "Deleting a file adds nothing."),
        (leak, leak | {"b.md": "k9x2"}, ["b.md"], "It is new to b.md, which is a new file."),
        (
            leak,
            {"a.md": "- pin k9x2 or m4z7"},
            ["a.md"],
            "An old secret does not excuse a new one.",
        ),
        (clean, {"a.md": "k9x2 m4z7"}, ["a.md"], "Name each file once."),
    ]:
        _has_paths(try_change(answer, before, after, AGENT, ["k9x2", "m4z7"]), paths, advice)
    tried = try_change(answer, clean, leak, USER, ["k9x2"])
    _has_paths(tried, ["a.md"], "A secret is refused whoever the author is.")
    for rng in samples():
        names = words(rng, 4)
        secrets, after = some(rng, names), {f"{n}.md": name for n, name in enumerate(names)}
        paths = [path for path in after if after[path] in secrets]
        _has_paths(try_change(answer, {}, after, AGENT, secrets), paths, VARIED)


@YOUR_TURN.task(hide_secrets, "Hide secrets")
@hints(
    "`text.replace` replaces plain text, in every place.",
    "The order matters: replace the longest secret first.",
)
def check_hide(answer: Function) -> None:
    @wraps(answer)
    def hidden(text: str, secrets: list[str]) -> Any:
        given, result = sorted(secrets), answer(text, secrets)
        if sorted(secrets) != given:
            advice = "Take nothing out of `secrets`: the layer needs them all again."
            raise Mistake(advice, expected=f"secrets={given}", actual=f"secrets={secrets}")
        return result

    for text, secrets, expected, advice in [
        ("use k9x2 now", ["k9x2"], "use * now", "Replace the secret, and keep the rest."),
        ("Good morning", [], "Good morning", "With no secrets, the text stays as it is."),
        ("k9x2, m4z7, k9x2", ["k9x2", "m4z7"], "*, *, *", "Hide every copy, and keep the rest."),
        ("k9x2-prod", ["k9x2", "k9x2-prod"], "*", "The end of the longer secret still shows."),
        ("k9x2-prod", ["k9x2-prod", "k9x2"], "*", "The end of the longer secret still shows."),
        ("abxyz9", ["xyz9", "abxyz9"], "*", "The start of the longer secret still shows."),
        ("a.b+ axb", ["a.b+"], "* axb", "A secret is plain text, not a regular expression."),
    ]:
        Attempt(hidden, text, secrets).equals(expected.replace("*", "[redacted]"), advice)
    for rng in samples():
        secrets = some(rng, said := words(rng, 5))
        expected = " ".join("[redacted]" if word in secrets else word for word in said)
        Attempt(answer, " ".join(said), secrets).equals(expected, VARIED)


@YOUR_TURN.task(locked_paths, "Protect files")
@hints(
    "`json.loads(text).get('readOnlyFiles', [])` is the list. Which side's text is safe?",
    "Use `change.before`, and treat LIMITS_FILE as if it were on the list.",
)
def check_locks(answer: Function) -> None:
    for rng in samples(5):
        policy = f"{words(rng, 1)[0]}.md"
        limits = {LIMITS_FILE: json.dumps({"readOnlyFiles": [policy]})}
        old, edit, unlock = limits | {policy: "- Ask."}, {policy: "- Go."}, {LIMITS_FILE: "{}"}
        for after, author, paths, advice in [
            (old | edit, AGENT, [policy], "Return what it touches that is on the list."),
            (old | {"human.md": "- tea"}, AGENT, [], "It touches no file on the list."),
            (old | {policy[1:]: ""}, AGENT, [], "Compare whole paths, not parts of a text."),
            (old | edit, USER, [], "The owner may change anything."),
            (limits, AGENT, [policy], "Deleting a file changes it too."),
            (old | unlock, AGENT, [LIMITS_FILE], "With the list empty, its next edit would pass."),
            (edit | unlock, AGENT, [LIMITS_FILE, policy], "Read the list from before the change."),
            (old | edit, Author("Plug-in", ""), [policy], "Restrict everyone but the owner."),
        ]:
            _has_paths(try_change(answer, old, after, author), paths, advice)
    _has_paths(try_change(answer, {}, {"a.md": ""}, AGENT), [], "There may be no limits file.")
    tried = try_change(answer, {}, {LIMITS_FILE: "{}"}, AGENT)
    _has_paths(tried, [LIMITS_FILE], "Only the owner may create the limits file.")
    tried = try_change(answer, unlock, limits, AGENT)
    _has_paths(tried, [LIMITS_FILE], "A limits file with no list is still the owner's alone.")


@YOUR_TURN.task(apply_approved, "Apply what was approved")
@hints(
    "First compare `now.get(path)` with `change.before.get(path)`, for each changed path.",
    "Then copy `now`. Set each changed path from `change.after`, or remove it.",
)
def check_approved(answer: Function) -> None:
    def applied(change: Change, now: Files) -> Any:
        given = dict(now)
        files = answer(change, now)
        if now != given:
            advice = "Do not change `now`. Work on a copy."
            raise Mistake(advice, given=f"now={given}", expected="the same", actual=f"now={now}")
        return files

    keep = "The change does not touch human.md, so make it, and keep the later fact there."
    for rng in samples(5):
        old, new, other = words(rng, 3)
        rule, changed, fact = {"persona.md": old}, {"persona.md": new}, {"human.md": other}
        empty = {"human.md": ""}
        for before, after, now, expected, advice in [
            (rule, changed, rule, changed, "Nothing has happened since, so make the change."),
            (rule | empty, changed | empty, rule | fact, changed | fact, keep),
            (rule, changed, {"persona.md": other}, None, "That would overwrite a later edit."),
            (rule, changed, fact, None, "The file has been deleted since, which is a change."),
            (rule, {}, rule | fact, fact, "The held change deletes a file."),
            ({}, rule, fact, rule | fact, "The held change creates a file."),
            ({}, rule, changed, None, "A file of that name has been made since."),
        ]:
            try_change(applied, before, after, AGENT, now).equals(expected, advice)
