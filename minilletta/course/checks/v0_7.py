"""Checks for the exercises of v0.7, sync."""

from minilletta.core.errors import MinillettaError
from minilletta.course.checks.variety import VARIED, samples, words
from minilletta.course.exercise import Attempt, Function, Mistake, Sheet, hints
from minilletta.layers.sync import retry_sync
from minilletta.store.sync.state import Overtaken, Result, Unreachable

EXERCISES = Sheet("v0.7")


BUGS = KeyError("a bug"), OSError("disk full"), MinillettaError("memory is damaged")


def _expect_pair(tried: Attempt, expected: object, advice: str, *slips: tuple[object, str]) -> None:
    """Accept a list of two as well as a tuple."""
    is_pair = isinstance(tried.value, tuple | list) and len(tried.value) == 2
    tried.require(is_pair, "Return a pair of values.", repr(expected))
    tried.value = tuple(tried.value)
    tried.equals(expected, advice, *slips)


@EXERCISES.add("ahead-behind", "Ahead and behind", answer="ahead_and_behind")
@hints(
    "First find each side's whole history as a set. The rest is two subtractions.",
    "Keep a list of commits to visit. Move one into the set, and append its parents.",
    "Skip a commit that is already in the set: after a merge, you can reach it twice.",
)
def check_ahead_behind(ahead_and_behind: Function) -> None:
    parents = {"a": [], "b": ["a"], "c": ["b"], "d": ["c"], "e": ["d"], "x": ["b"], "z": ["a"]}
    parents |= {"m": ["x", "d"]}
    for mine, theirs, expected, advice in [
        (
            "e",
            "x",
            (3, 1),
            "Count the commits in one history and not the other, including the newest.",
        ),
        ("c", "c", (0, 0), "Two sides at the same commit are neither ahead nor behind."),
        ("a", "d", (0, 3), "A side that is only behind has no commits of its own."),
        ("m", "d", (2, 0), "A merge has two parents. Follow both."),
        ("e", "m", (1, 2), "A commit that is reached by two routes counts once."),
    ]:
        swapped = expected[::-1], "Those are swapped: ahead comes first."
        _expect_pair(Attempt(ahead_and_behind, parents, mine, theirs), expected, advice, swapped)

    chain = {f"c{n}": [f"c{n - 1}"] if n else [] for n in range(3001)}
    given = "3,001 commits in a row; mine is the last, and theirs the first"
    tried = Attempt(
        ahead_and_behind, chain, "c3000", "c0", given=given, may_raise=(RecursionError,)
    )
    advice = "This history is too deep for recursion. Keep a list of commits still to visit."
    tried.require(not isinstance(tried.value, RecursionError), advice, "(3000, 0)")
    _expect_pair(tried, (3000, 0), "Follow the parents all the way back.")

    for rng in samples():
        parents, history = {}, dict[str, set[str]]()
        for commit in words(rng, 8):
            parents[commit] = rng.sample(list(history), min(len(history), rng.randint(1, 2)))
            history[commit] = {commit}.union(*(history[parent] for parent in parents[commit]))
        mine, theirs = rng.sample(list(parents)[3:], 2)
        expected = len(history[mine] - history[theirs]), len(history[theirs] - history[mine])
        _expect_pair(Attempt(ahead_and_behind, parents, mine, theirs), expected, VARIED)


def retried(retry: Function, tries: int, *script: Result | Exception) -> tuple[Attempt, int]:
    """Run `retry` on an attempt that plays `script`, repeating its end, and count the calls."""
    story = ", ".join(
        repr(s) if isinstance(s, Exception) else f"a {s.status} result" for s in script
    )
    given, calls = f"tries={tries}; attempt() gives {story} (the last one repeats)", 0

    def attempt() -> Result:
        nonlocal calls
        outcome, calls = script[min(calls, len(script) - 1)], calls + 1
        if calls > tries:
            advice = "Every call of `attempt` counts towards `tries`, whatever it raised."
            raise Mistake(advice, given=given, expected=f"{tries} calls at most", actual="more")
        if isinstance(outcome, Exception):
            raise outcome
        return outcome.model_copy()

    return Attempt(retry, attempt, tries, given=given, may_raise=tuple(map(type, BUGS))), calls


@EXERCISES.add("one-hiccup", "Retry after one failed connection", replaces=retry_sync)
@hints(
    "Keep the lab's loop over range(tries). What must it remember between attempts?",
    "Count the Unreachable errors outside the loop, and leave it when the count is two.",
    "Set a variable for the detail in both except branches, and return once, at the end.",
)
def check_one_hiccup(retry: Function) -> None:
    pushed, conflict = Result(status="pushed", detail="2 commits"), Result(status="conflict")
    race, reset, down = Overtaken(), Unreachable("reset"), Unreachable("down")
    gave_up = Result(status="unreachable", detail="down")
    cases: list[tuple[int, list[Result | Exception], Result, str]] = [
        (5, [pushed], pushed, "Return the attempt's own result as soon as there is one."),
        (5, [conflict], conflict, "A conflict is a result too. Trying again would not fix it."),
        (5, [race, race, race, pushed], pushed, "Try again after each Overtaken."),
        (5, [reset, pushed], pushed, "After the first Unreachable, try again."),
        (5, [race, reset, pushed], pushed, "The first Unreachable may come in a later attempt."),
        (5, [reset, down], gave_up, "Give up at the second Unreachable, with that error's text."),
        (
            5,
            [reset, race, down],
            gave_up,
            "Count every Unreachable, even with an Overtaken between them.",
        ),
        (2, [race, down], gave_up, "The last try raised Unreachable, so report its text."),
    ]
    for rng in samples(10):
        pushed = Result(status="pushed", detail=words(rng, 1)[0])
        setbacks: list[Result | Exception] = [race] * rng.randrange(8)
        setbacks.insert(rng.randint(0, len(setbacks)), reset)
        cases.append((len(setbacks) + rng.randint(1, 3), [*setbacks, pushed], pushed, VARIED))
    for tries, script, wanted, advice in cases:
        tried, calls = retried(retry, tries, *script)
        expected = f"{wanted!r}, from call {len(script)}"
        result = tried.returns(Result, expected)
        is_right = result == wanted and calls == len(script)
        tried.require(is_right, advice, expected, f"{result!r}, from call {calls}")
    gives_up_and_hides_no_bug(retry)


def gives_up_and_hides_no_bug(retry: Function) -> None:
    tried, calls = retried(retry, 3, Overtaken())
    expected = "status 'unreachable', after 3 calls"
    status = tried.returns(Result, expected).status
    advice = "Use all of the tries, and then return a failure as a Result."
    actual = f"status {status!r}, after {calls} calls"
    tried.require((status, calls) == ("unreachable", 3), advice, expected, actual)

    for bug in BUGS:
        tried, _ = retried(retry, 5, bug)
        advice = "Catch only Overtaken and Unreachable, or a bug would look like a bad connection."
        tried.require(tried.value is bug, advice, f"the {type(bug).__name__}, raised")


@EXERCISES.add("merge-facts", "Merge facts by topic", answer="merge_facts")
@hints(
    "Decide each topic by itself, going through those of all three dictionaries.",
    "With .get(topic), an absent topic is the value None, and needs no case of its own.",
    "Take theirs if mine equals the base, or else mine. Three different values conflict.",
)
def check_merge_facts(merge_facts: Function) -> None:
    cat, dog, fish = ({"pet": pet} for pet in ("cat", "dog", "fish"))
    tea = {"饮料": "茶"}
    cases: list[tuple[tuple[dict[str, str], ...], tuple[dict[str, str], list[str]], str]] = [
        (({}, cat, tea), (cat | tea, []), "Topics that each side added are all kept."),
        (
            (cat, cat, dog),
            (dog, []),
            "Only their side changed this since the base, so take theirs.",
        ),
        ((cat, dog, cat), (dog, []), "Only my side changed this since the base, so keep mine."),
        ((cat | tea, cat, tea), ({}, []), "A deletion is a change too: the topic must be absent."),
        ((cat, dog, dog), (dog, []), "The same change on both sides is not a conflict."),
        (({}, {"pet": ""}, {}), ({"pet": ""}, []), "An empty value is not an absent topic."),
        (({"pet": ""}, {"pet": ""}, {}), ({}, []), "An empty value can be deleted like any other."),
        ((cat, {}, {}), ({}, []), "Both sides deleted it, so they agree."),
        ((cat, dog, fish), (dog, ["pet"]), "Different changes conflict. Keep the value in `mine`."),
        (({}, dog, fish), (dog, ["pet"]), "Two sides that add one topic can conflict as well."),
        ((cat, dog, {}), (dog, ["pet"]), "`mine` changed it and `theirs` deleted it: a conflict."),
        (
            (cat, {}, fish),
            ({}, ["pet"]),
            "`mine` deleted it and `theirs` changed it: a conflict. It stays deleted.",
        ),
        (
            ({}, dict.fromkeys("zebra", "1"), dict.fromkeys("zebra", "2")),
            (dict.fromkeys("zebra", "1"), sorted("zebra")),
            "List every topic in conflict, sorted.",
        ),
    ]
    about_pets = [(sides, expected) for sides, expected, _ in cases if sides[0].keys() == {"pet"}]
    for rng in samples():  # several of the cases above at once, each under a topic of its own
        base, mine, theirs, merged = (dict[str, str]() for _ in range(4))
        conflicts = []
        for topic in words(rng, 4):
            sides, (outcome, clashes) = rng.choice(about_pets)
            for whole, part in zip((base, mine, theirs, merged), (*sides, outcome), strict=True):
                whole |= {topic: part["pet"]} if "pet" in part else {}
            conflicts += [topic] * len(clashes)
        cases.append(((base, mine, theirs), (merged, sorted(conflicts)), VARIED))
    for sides, expected, advice in cases:
        _expect_pair(Attempt(merge_facts, *sides), expected, advice)
