import json
import re

from minilletta import ToolCall
from minilletta.layers.questions import FACT, FORGET


def read(text, fields, choices, pattern=r"\{.*\}", is_checked=True):
    try:
        reply = json.loads(re.search(pattern, text, re.S)[0])
        values = [reply[field].lower() for field in fields]
    except Exception:
        return None
    chosen = [each for each in choices if each.lower() == values[-1]]
    return values[:-1] + chosen if chosen or not is_checked else None


def find(lines, pick, confirm, at_once):
    picks = [pick(lines[n : n + at_once]) for n in range(0, len(lines), at_once)]
    return next(filter(confirm, filter(None, picks)), None)


def unguarded(lines, pick, confirm, at_once):
    picks = (pick(lines[n : n + at_once]) for n in range(0, len(lines), at_once))
    return next(filter(confirm, picks), None)


def edit(label, sentence, old, day, labels=(FACT, FORGET)):
    line = "" if label == FORGET else f'- "{sentence}" ({day})'
    if label not in labels or not (old or line):
        return None
    if old:
        arguments = {"label": "human", "old_text": f"- {old}", "new_text": line}
        return ToolCall(name="memory_replace", arguments=arguments)
    return ToolCall(name="memory_append", arguments={"label": "human", "content": line})


def right(reply, tool, wanted, most=1, fold=str.lower):
    calls = reply.tool_calls
    if not calls:
        return tool is None and reply.text.strip() != ""
    given = {name: value.lower() for name, value in calls[0].arguments.items()}
    holds = all(fold(word) in given.get(name, "") for name, word in wanted.items())
    return len(calls) <= most and calls[0].name == tool and holds


RIGHT = {
    "v0.9-read_answer": read,
    "v0.9-find_old_line": find,
    "v0.9-call_for": edit,
    "v0.9-is_right_call": right,
}

WRONG = {
    "v0.9-read_answer": [
        (lambda *args: read(*args, pattern=".*"), "first {"),
        (lambda *args: read(*args, is_checked=False), "not one of the choices"),
        (lambda text, fields, choices: read(text, fields, ["yes", "no"]), "Spell the choice"),
    ],
    "v0.9-find_old_line": [
        (lambda lines, pick, confirm, at_once: pick(lines), "must be confirmed"),
        (lambda lines, pick, confirm, n: find(lines[:n], pick, confirm, n), "last ones too"),
        (lambda lines, pick, confirm, n: find(lines, pick, confirm, 1), "groups of"),
        (unguarded, "may return None"),
    ],
    "v0.9-call_for": [
        (lambda label, sentence, old, day: edit(label, sentence, None, day), "takes the place"),
        (lambda *args: edit(*args, labels=(FACT, FORGET, "small talk")), "other label"),
    ],
    "v0.9-is_right_call": [
        (lambda *args: right(*args, most=2), "exactly one"),
        (lambda reply, tool, wanted: right(reply, tool, {}), "every wanted word"),
        (lambda *args: right(*args, fold=str), "lower case"),
        (lambda *args: right(*args) or "", "of type bool"),
    ],
}
