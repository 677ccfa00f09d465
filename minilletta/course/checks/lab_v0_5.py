"""The functions that the learner writes in lab v0.5."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

from minilletta.core import words
from minilletta.core.messages import Message
from minilletta.course.checks import variety
from minilletta.course.exercise import Attempt, Function, Sheet, hints

YOUR_TURN = Sheet("v0.5")

Tokenize = Callable[[str], list[str]]


def build_index(log: list[list[str]]) -> dict[str, set[int]]:
    """For each term, the positions in `log` of the messages that hold it."""
    index: dict[str, set[int]] = {}
    for position, terms in enumerate(log):
        for term in terms:
            index.setdefault(term, set()).add(position)
    return index


def rarity(holders: int, total: int) -> float:
    """What a term is worth when `holders` of the log's `total` messages hold it."""
    return math.log((total + 1) / holders)


def tokenize(text: str) -> list[str]:
    """The terms of `text`: the stem of each word that is not a stop word, repeats included."""
    return [words.stem(word) for word in words.words(text) if word not in words.STOP_WORDS]


def weigh(message: Message) -> float:
    """The share of its score that a message keeps: 1 if the user stated it, and less if not."""
    is_question = message.content.rstrip().endswith(("?", "？"))
    return 1.0 if message.is_from_user and not is_question else 0.5


def worth_showing(
    query: str, hits: list[Message], context: list[Message], tokenize: Tokenize
) -> list[Message]:
    """Up to three of `hits` that are not in `context`, best first; [] if none matches well."""
    new = [hit for hit in hits if hit not in context][:3]
    wanted = set(tokenize(query))
    shared = max((len(wanted & set(tokenize(hit.content))) for hit in new), default=0)
    return new if shared and shared >= len(wanted) / 4 else []


def number_from(tried: Attempt, wanted: str) -> float:
    tried.require(isinstance(tried.value, Real), "Return a number.", wanted)
    return float(tried.value)


@YOUR_TURN.task(build_index, "Build an index")
@hints(
    "`enumerate(log)` gives each message's position and its terms.",
    "`index.setdefault(term, set())` gives a term's set, and makes it if it is new.",
)
def check_index(answer: Function) -> None:
    def expect(log: list[list[str]], advice: str) -> None:
        index, before = build_index(log), repr(log)
        tried = Attempt(answer, log)
        tried.require(repr(log) == before, "Do not change `log`.", before, repr(log))
        values = tried.returns(dict, repr(index)).values()
        are_sets = all(isinstance(value, set | frozenset) for value in values)
        tried.require(are_sets, "Give each term a set of positions.", repr(index))
        from_one = {term: {n + 1 for n in held} for term, held in index.items()}
        tried.equals(index, advice, (from_one, "Positions count from 0."))

    expect([["port"], ["lunch"]], "Each term is a key, and its value is where it is found.")
    expect([["port"], [], ["port", "port"]], "Add to a term's set, and do not replace it.")
    expect([["port"], ["report"]], "A term must be in a message's list, not part of another term.")
    expect([["port"], ["port"]], "Two messages may be equal, and each has its own position.")
    expect([], "An empty log has an empty index.")
    for rng in variety.samples():
        known = variety.words(rng, 4)
        expect([variety.some(rng, known) for _ in range(4)], variety.VARIED)


@YOUR_TURN.task(rarity, "Weigh a term by its rarity")
@hints(
    "`total / holders` falls as it should, but too steeply. Take its `math.log`.",
    "The logarithm of 1 is 0. Add 1 to `total`, for a term that every message holds.",
)
def check_rarity(answer: Function) -> None:
    for total in (1, 2, 5, 100, *(rng.randint(6, 60) for rng in variety.samples(3))):
        last = math.inf
        for holders in range(1, total + 1):
            tried = Attempt(answer, holders, total)
            worth = number_from(tried, "more than 0")
            advice = "Rule 1: it must be above 0. Only a number above 1 has a logarithm above 0."
            tried.require(worth > 0, advice, "more than 0")
            wanted = f"less than {last:.3g}, which {holders - 1} of {total} gave"
            tried.require(worth < last, "Rule 2: more holders must mean less worth.", wanted)
            last = worth
    common, tried = Attempt(answer, 50, 100).value, Attempt(answer, 1, 100)
    wanted = f"3 to 20 times the {common:.3g} that 50 of 100 gave"
    tried.require(tried.value >= 3 * common, "Rule 3: yours falls too slowly.", wanted)
    tried.require(tried.value <= 20 * common, "Rule 3: yours falls too steeply.", wanted)


@YOUR_TURN.task(tokenize, "Cut a text into terms", is_replaceable=True)
@hints(
    "Loop over `words.words(text)`.",
    "Skip a word that is in `words.STOP_WORDS`. Keep `words.stem(word)` for the others.",
)
def check_tokenize(answer: Function) -> None:
    def expect(text: str, advice: str) -> None:
        tried, wanted = Attempt(answer, text), tokenize(text)
        terms = tried.returns(list, repr(wanted))
        # Pairs of Chinese characters are a fair addition.
        terms = [term for term in map(str, terms) if term.isascii() or len(term) != 2]
        tried.require(sorted(terms) == sorted(wanted), advice, f"{wanted}, in any order")

    expect("Port 5433!", "Give the words in lower case, without punctuation.")
    expect("deployed deploys", "Stem each word, and keep repeats: BM25 counts them.")
    expect("What is the port?", "Leave out every stop word, even two in a row.")
    expect("Why does it run?", "Look a word up in STOP_WORDS before you stem it.")
    expect("我的端口是5433", "Chinese has no spaces. `words.words` gives each character.")
    for rng in variety.samples():
        expect(" the ".join(variety.words(rng, 3)).title() + "s.", variety.VARIED)


@YOUR_TURN.task(weigh, "Demote the echoes")
@hints(
    "`message.is_from_user` is False for a reply and for a summary.",
    "`endswith` takes a tuple of endings, such as ('?', '？').",
)
def check_weigh(answer: Function) -> None:
    def expect(role: Any, text: str, is_full: bool, advice: str, kind: str | None = None) -> None:
        given = f"Message({role=}, content={text!r}, {kind=})"
        tried = Attempt(answer, Message(role=role, content=text, kind=kind), given=given)
        wanted = "1" if is_full else "from 0.2 to 0.6"
        weight = number_from(tried, wanted)
        tried.require(weight == 1 if is_full else 0.2 <= weight <= 0.6, advice, wanted)

    for rng in variety.samples(5):
        [thing] = variety.words(rng, 1)
        fact = f"The {thing} is 5433."
        expect("user", fact, True, "What the user states keeps its whole score.")
        expect("user", f"Which {thing}?", False, "A question keeps from 0.2 to 0.6 of its score.")
        expect("assistant", fact, False, "A reply keeps from 0.2 to 0.6 of its score.")
        expect("user", fact, False, "A summary has the user's role. See `is_from_user`.", "summary")
    expect("assistant", "Which port?", False, "A reply that asks also keeps from 0.2 to 0.6.")
    expect("user", "端口是多少？", False, "Chinese has a question mark of its own: ？")
    expect("user", "The port? It is 5433.", True, "Only a message that ends with the mark asks.")


@YOUR_TURN.task(worth_showing, "Choose what to show")
@hints(
    "First make the list: the hits that are `not in context`, cut to three.",
    "Make a set of the query's terms. `&` gives those that it shares with a hit's.",
    "Return the list if `any` of its hits shares a quarter of that set, and else [].",
)
def check_showing(answer: Function) -> None:
    def expect(query: str, texts: list[str], seen: list[int], advice: str) -> None:
        hits = [Message(id=f"m{n}", role="user", content=text) for n, text in enumerate(texts)]
        context = [hits[n].model_copy() for n in seen]
        given = f"query {query!r}, hits {texts}, context {[texts[n] for n in seen]}"
        tried = Attempt(answer, query, hits, context, str.split, given=f"{given}, and str.split")
        right = worth_showing(query, hits, context, str.split)
        wanted = str([hit.content for hit in right])
        shown = tried.returns(list, wanted)
        tried.require(all(m in hits for m in shown), "Return the messages themselves.", wanted)
        tried.require(shown == right, advice, wanted, str([hit.content for hit in shown]))

    ports = ["port 1", "port 2", "port 3", "port 4", "port 5"]
    expect("port", ports, [], "Rule 2: take the best three, in their order.")
    expect("port", ports, [0, 2], "Rule 1: leave out what is in the context, and then take three.")
    expect("port", ports, [0, 1], "Rule 1: both must go. Removing from a list in a loop skips one.")
    expect("a b c d port", ports, [], "Rule 3: one term of five is too weak a match.")
    expect("a b c port", ports, [], "Rule 3: one term of four is just enough.")
    expect("a a b c port", ports, [], "Rule 3: a term that the query repeats counts once.")
    expect("a b c d port", ["port port"], [], "Rule 3: a term that a hit repeats counts once.")
    expect("port x y z", ["report"], [], "Rule 3: compare terms, so `tokenize` the hit too.")
    expect("dog name", ["Rex", "dog name ?"], [], "Rule 3: one good match lets the others in.")
    expect("dog name", ["Rex", "dog name ?"], [1], "Rule 3: the good match must be one you show.")
    expect("port", [], [], "With no hits, show nothing.")
    for rng in variety.samples():
        known = variety.words(rng, 12)
        texts = [" ".join([*rng.sample(known, 2), str(n)]) for n in range(5)]
        expect(" ".join(known[: rng.randint(2, 6)]), texts, [rng.randrange(5)], variety.VARIED)
