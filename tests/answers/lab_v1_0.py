import re

from minilletta.core.words import words

ROWS = "head:not-resident loose_edit:uncommitted remote:not-synced refusal:refused history:removed"
ROWS = [row.split(":") for row in f"{ROWS} context:context-only log:recall-only".split()]


def sources(message, before="\n", name=".+"):
    return [pair[::-1] for pair in re.findall(rf"{before}Source: \S+ (\S+) ({name})", message)]


def spaced(text):
    return f" {' '.join(words(text))} "


def in_one_pass(text, phrase):
    wanted, matched = words(phrase), 0
    for word in words(text):
        matched = matched + 1 if word == wanted[matched] else 0
        if matched == len(wanted):
            return True
    return False


def zipped(text, phrase):
    have = words(text)
    return any(all(map(str.__eq__, have[n:], words(phrase))) for n in range(len(have)))


def places(agent, conversation, holds, updates=("memory_update",), anyone=False, read="context"):
    found, memory = set(), agent.memory

    def look(place, *texts):
        if any(holds(text) for text in texts if text):
            found.add(place)

    for each in agent.conversations():
        look("log", *(m.content for m in each.messages() if m.is_from_user or anyone))
    for message in getattr(agent.conversation(conversation), read)():
        if message.is_from_user:
            look("context", message.content)
        elif message.kind in updates:
            look("prompt", message.content)
    for commit in memory.log():
        look("history", *memory.files(commit.sha).values())
    look("loose_edit", *map(memory.on_disk, memory.loose_edits()))
    look("head", *memory.files().values())
    look("resident", agent.prompt(fresh=True))
    look("prompt", agent.prompt(conversation))
    return found


def verdict(places, rows=ROWS):
    if "resident" in places:
        return ["stale-prompt", "delivered"]["prompt" in places]
    return next((name for place, name in rows if place in places), "never-said")


RIGHT = {
    "v1.0-sources_of": sources,
    "v1.0-mentions": lambda text, phrase: spaced(phrase) in spaced(text),
    "v1.0-find_places": places,
    "v1.0-decide_verdict": verdict,
}

WRONG = {
    "v1.0-sources_of": [
        (lambda message: sources(message, before=""), "never a trailer"),
        (lambda message: sources(message, name=r"\S+"), "spaces"),
        (lambda message: sources(message, name=r"[\w ]+"), "rest of the line"),
        (lambda message: [pair[::-1] for pair in sources(message)], "comes first"),
    ],
    "v1.0-mentions": [
        (lambda text, phrase: phrase.lower() in text.lower(), "whole words"),
        (lambda text, phrase: set(words(phrase)) <= set(words(text)), "order"),
        (zipped, "end before"),
        (in_one_pass, "many times"),
    ],
    "v1.0-find_places": [
        (lambda *args: places(*args, updates=()), "'prompt'"),
        (lambda *args: places(*args, updates=("memory_update", "summary")), "'prompt'"),
        (lambda *args: places(*args, read="messages"), "'context', 'prompt'"),
        (lambda agent, name, holds: holds(agent.memory.files()), "one text"),
        (lambda *args: places(*args, anyone=True), "'log'"),
    ],
    "v1.0-decide_verdict": [
        (lambda found: "delivered" if "prompt" in found else verdict(found), "old prompt"),
        (lambda found: verdict(found, [*ROWS[:-2], *ROWS[:-3:-1]]), "first row"),
        (lambda found: verdict(found).replace("-", "_"), "spelling"),
    ],
}
