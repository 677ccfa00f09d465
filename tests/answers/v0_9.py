import json
import re
from itertools import takewhile

from minilletta.core.messages import ToolCall
from minilletta.models.openai.stream import continues

WHO = "What do you know about me?"


def events(body, split=re.compile("\r?\n").split, prefix="data:", until=takewhile):
    data = [line[len(prefix) :].strip() for line in split(body) if line.startswith(prefix)]
    return [json.loads(each) for each in until(lambda each: each != "[DONE]", data)]


def distinct(pieces, key=lambda call, text: (call.name, call.arguments), order=list):
    groups = []
    for piece in pieces:
        for group in reversed(groups):
            so_far = group[0].model_copy(update={"arguments": "".join(p.arguments for p in group)})
            if continues(piece, so_far):
                group.append(piece)
                break
        else:
            groups.append([piece])
    calls, keys = [], []
    for group in order(groups):
        text = "".join(piece.arguments for piece in group)
        name = max(piece.name for piece in group)
        calls.append(ToolCall(id=group[0].id, name=name, arguments=text))
        keys.append(key(calls[-1], text))
    return list(order([call for n, call in enumerate(calls) if keys.index(keys[n]) == n]))


def story(room, ask_in="later", expected=("chess", "Lima"), part="text"):
    for fact in ("I play chess", "I was born in Lima"):
        room.say(room.agent(), f"remember: {fact}", "early")
    seen = getattr(room.say(room.agent(), WHO, ask_in), part)
    room.expect(all(word in seen for word in expected), "A fact is missing.", expected[0])


def described(example='{"text": "茶", "time": "20301224-1830"}', use="用户要求提醒时才调用它。"):
    return use + example


RIGHT = {"read-events": events, "stutter": distinct, "two-facts": story, "describe-tool": described}

WRONG = {
    "describe-tool": [
        (lambda: described(example=""), "Add one example"),
        (lambda: described("{'time': '20301224-1830', 'text': 'tea'}"), "double quotes"),
        (lambda: described('{"time": "2030-12-24 18:30", "text": "tea"}'), "refuses your own"),
        (lambda: described('{"when": "20301224-1830", "text": "tea"}'), "refuses your own"),
        (lambda: described(use="Example: "), "when to call"),
        (lambda: described(use="Call this to remind the user. " * 9), "shorter"),
    ],
    "read-events": [
        (lambda body: events(body, until=filter), "Stop at [DONE]"),
        (lambda body: events(body, prefix="data: "), "space after the colon"),
        (lambda body: events(body, split=str.splitlines), "U+2028"),
        (lambda body: list(filter(None, events(body))), "empty object"),
    ],
    "stutter": [
        (lambda pieces: distinct(pieces, key=lambda call, text: call), "ids differ"),
        (lambda pieces: distinct(pieces, key=lambda call, text: (call.name, text)), "parsed"),
        (lambda pieces: distinct(pieces, key=lambda call, text: call.name), "keep both"),
        (lambda pieces: distinct(pieces, key=lambda call, text: call.arguments), "same name too"),
        (lambda pieces: distinct(pieces, order=reversed), "keep the earlier"),
    ],
    "two-facts": [
        (lambda room: story(room, ask_in="early"), "new conversation"),
        (lambda room: story(room, expected=["Lima"]), "the first as well"),
        (lambda room: story(room, expected=["chess"]), "the second fact"),
        (lambda room: story(room, part="system_prompt"), "not the prompt"),
        (lambda room: story(room, expected=["draughts"]), "ordinary mock must pass"),
    ],
}
