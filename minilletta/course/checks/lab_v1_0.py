"""The functions that the learner writes in lab v1.0."""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import get_args

from minilletta.agent import Agent
from minilletta.core import words
from minilletta.course.checks import variety
from minilletta.course.exercise import Attempt, Function, Mistake, Sheet, hints
from minilletta.course.kit.lab import lab_agent
from minilletta.palace import Verdict
from minilletta.palace.why.verdicts import decide_verdict
from minilletta.store.memory.edits import with_file
from minilletta.store.memory.git import USER

YOUR_TURN = Sheet("v1.0")


def sources_of(commit_message: str) -> list[tuple[str, str]]:
    """The (conversation, message id) of each `Source:` trailer, in their order."""
    trailers = [line for line in commit_message.splitlines()[1:] if line.startswith("Source: ")]
    fields = [trailer.split(" ", 3) for trailer in trailers]
    return [(conversation, id) for _, _, id, conversation in fields]


def mentions(text: str, phrase: str) -> bool:
    """Whether `text` has the words of `phrase`, whole, together and in their order."""
    have, wanted = words.words(text), words.words(phrase)
    return any(have[n : n + len(wanted)] == wanted for n in range(len(have)))


def find_places(agent: Agent, conversation: str, holds: Callable[[str], bool]) -> set[str]:
    """The names of the places that have a text for which `holds(text)` is true."""
    memory, context = agent.memory, agent.conversation(conversation).context()
    logs = [message for each in agent.conversations() for message in each.messages()]
    updates = [message.content for message in context if message.kind == "memory_update"]
    texts = {
        "log": [message.content for message in logs if message.is_from_user],
        "context": [message.content for message in context if message.is_from_user],
        "history": [text for each in memory.log() for text in memory.files(each.sha).values()],
        "loose_edit": [memory.on_disk(path) or "" for path in memory.loose_edits()],
        "head": list(memory.files().values()),
        "resident": [agent.prompt(conversation, fresh=True)],
        "prompt": [agent.prompt(conversation), *updates],
    }
    return {place for place in texts if any(map(holds, texts[place]))}


@YOUR_TURN.task(sources_of, "Read a commit's sources")
@hints(
    "Loop over the lines after the first, and keep those that start with 'Source: '.",
    "`line.split(' ', 3)` cuts three times only, so the last part keeps its spaces.",
)
def check_sources(answer: Function) -> None:
    def expect(subject: str, sources: list[tuple[str, str]], advice: str, more: str = "") -> None:
        trailers = [f"Source: 2026-03-02T09:00:07Z {id} {where}" for where, id in sources]
        message = "\n".join([subject, "", *trailers, more]).strip() + "\n"
        tried = Attempt(answer, message, given=message)
        swapped = [pair[::-1] for pair in sources]
        tried.equals(sources, advice, (swapped, "In each pair the conversation comes first."))

    expect("human: add tea", [("default", "msg-1")], "Return a list, with a tuple for the trailer.")
    expect("Add a file", [], "A commit that was made by hand has no source.")
    expect("Add a file", [], "Not every line below the subject is a trailer.", "I typed it.")
    advice = "Keep every source, in the order of the lines."
    expect("Add two", [("work", "msg-9"), ("work", "msg-10")], advice)
    expect("Change", [("work", "msg-4")], "Skip the other trailers.", "Replaces: human.md")
    expect("Add", [("trip to Rome", "msg-2")], "A conversation's name may have spaces in it.")
    expect("Add", [("next-day", "msg-2")], "A conversation's name is all the rest of the line.")
    advice = "The subject may quote the user, so it is never a trailer."
    expect("Source: the wiki, page 12", [("default", "msg-3")], advice)
    for rng in variety.samples(5):
        sources = [(name, f"msg-{rng.randint(1, 99)}") for name in variety.words(rng, 3)]
        expect("Add", sources, variety.VARIED)


@YOUR_TURN.task(mentions, "Find a phrase")
@hints(
    "Turn both texts into lists with `words.words`.",
    "At each position of the longer list, compare a slice with the shorter list.",
)
def check_mentions(answer: Function) -> None:
    def expect(text: str, phrase: str, wanted: bool, advice: str) -> None:
        Attempt(answer, text, phrase).equals(wanted, advice)

    expect("- I use pnpm", "I use pnpm", True, "The phrase may end where the text does.")
    expect("- I use pnpm", "yarn", False, "That word is not in the text.")
    expect("an important report", "port", False, "Compare whole words, and not letters.")
    expect("port 54330", "port 5433", False, "Compare whole words: a number is one too.")
    expect("Berlin, Germany.", "berlin germany", True, "Case and punctuation do not count.")
    expect("我叫小陆，在杭州做后端", "杭州", True, "Use `words.words` on both, for Chinese.")
    expect("- I use", "I use pnpm", False, "The text may end before the phrase does.")
    expect("tabs, not spaces", "spaces, not tabs", False, "The order of the words matters.")
    expect("I never eat meat", "I eat meat", False, "The words must stand together.")
    for rng in variety.samples(5):
        a, b, c = variety.words(rng, 3)
        expect(f"{a} {b} {a} {a} {c}", f"{a} {c}", True, "The first word may occur many times.")


@YOUR_TURN.task(find_places, "Look in every place")
@hints(
    "Make a dict from each place's name to a list of its texts. Write one row at a time.",
    "`on_disk` gives None for a deleted file. Write `or ''` after it.",
    "Keep a place if `any(holds(text) for text in its_texts)`.",
)
def check_places(answer: Function) -> None:
    agent = lab_agent("v0.3")
    said, gone, told, filed, draft, late, echo, old = variety.words(variety.samples(1)[0], 8)
    here = agent.conversation("here")

    def holds(word: str, text: object) -> bool:
        if not isinstance(text, str):
            raise Mistake(
                "`holds` needs one text, and got this.", expected="a str", actual=repr(text)
            )
        return word in text

    def commit(path: str, word: str) -> None:
        agent.memory.edit(lambda files: with_file(files, path, word, "Notes."), "Add", USER)

    commit("notes/a.md", gone)
    commit("notes/a.md", filed)
    agent.chat("Hello", "here")
    commit("told.md", told)
    agent.chat("Good morning", "here")
    here.add("assistant", echo)
    here.evict([here.add("user", old), here.add("user", old, kind="memory_update")], summary=old)
    agent.conversation("there").add("user", said)
    commit("late.md", late)
    (agent.memory.path / "draft.md").write_text(draft, encoding="utf-8")
    (agent.memory.path / "persona.md").unlink()
    committed = {"history", "head", "resident"}
    for word, story, wanted in [
        ("morning", "the user said it here", {"log", "context"}),
        (said, "the user said it in another conversation", {"log"}),
        (old, "only a summary has it now: its message and its update were evicted", {"log"}),
        (echo, "only the assistant said it", set()),
        (gone, "it was committed, and then removed", {"history"}),
        (draft, "it is in a file that was never committed", {"loose_edit"}),
        (filed, "it is committed in notes/a.md, a deferred file", {"history", "head"}),
        (late, "it was committed to a core file after the last turn", committed),
        (told, "it reached this conversation as a memory update", {*committed, "prompt"}),
        ("honest", "it is in this conversation's first prompt", {*committed, "prompt"}),
    ]:
        given = f"a test for {word!r}, where {story}. Also, persona.md is deleted from the folder"
        tried = Attempt(answer, agent, "here", partial(holds, word), given=given)
        found = tried.returns(set, "a set of names")
        wrong = ", ".join(sorted(map(repr, found ^ wanted)))
        shown = (str(sorted(each, key=str)) for each in (wanted, found))
        tried.require(found == wanted, f"Read the table's row for {wrong} again.", *shown)


@YOUR_TURN.task(decide_verdict, "Decide the verdict", is_replaceable=True)
@hints(
    "Deal with 'resident' first. Only there does 'prompt' matter.",
    "Put the other rows in a dict, in their order, and return at the first that applies.",
)
def check_verdict(answer: Function) -> None:
    def expect(places: list[str], advice: str) -> None:
        tried = Attempt(answer, set(places), given=f"the places {places}")
        if isinstance(tried.value, str) and tried.value not in get_args(Verdict):
            advice = "That is not one of the ten verdicts. Compare your spelling with the table's."
        tried.equals(decide_verdict(set(places)), advice)

    order = ["head", "loose_edit", "remote", "refusal", "history", "context", "log"]
    expect([], "No place holds it, so the last row applies.")
    expect(["head", "resident", "prompt"], "It is resident, and this conversation has it.")
    expect(["head", "resident"], "It is resident, but this conversation has not been told.")
    for place in order:
        expect([place], f"See the row for {place!r}. A fact need not have been said.")
    expect(["log", "history", "prompt"], "An old prompt may hold a line that has been removed.")
    mixed = [variety.some(rng, ["resident", "prompt", *order]) for rng in variety.samples()]
    for places in [*map(list, combinations(order, 2)), *mixed]:
        expect(places, "The first row that applies decides, whatever else holds the fact.")
