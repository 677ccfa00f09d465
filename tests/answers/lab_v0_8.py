import json
import re

from minilletta.store import AGENT, REFLECTOR
from minilletta.store.memory.validation import LIMITS_FILE


def leaks(change, secrets, forgives=lambda secret, old: secret in old):
    return [
        path
        for path, text in change.after.items()
        if any(s in text and not forgives(s, change.before.get(path, "")) for s in secrets)
    ]


def hide(text, secrets, escape=re.escape, order=lambda secrets: sorted(secrets)[::-1]):
    secrets.sort()  # harmless, so it must pass
    return re.sub("|".join(map(escape, order(secrets))), "[redacted]", text) if secrets else text


def hide_by_alphabet(text, secrets):
    for secret in sorted(secrets, reverse=True):
        text = text.replace(secret, "[redacted]")
    return text


def hide_by_popping(text, secrets):
    return hide(text, [secrets.pop() for _ in list(secrets)])


def locked(change, side="before", always=(LIMITS_FILE,)):
    limits = json.loads(getattr(change, side).get(LIMITS_FILE, "{}"))
    touched = {*always, *limits.get("readOnlyFiles", ())} & set(change.paths)
    return [] if change.is_by_owner else list(touched)


def locked_by_letters(change):
    listed = change.before.get(LIMITS_FILE, "") + LIMITS_FILE
    return [] if change.is_by_owner else [path for path in change.paths if path in listed]


def approved(change, now, looks=True, copy=dict):
    now = copy(now)
    for path in change.paths:
        if now.pop(path, None) != change.before.get(path) and looks:
            return None
        if path in change.after:
            now[path] = change.after[path]
    return now


RIGHT = {
    "v0.8-leaking_paths": leaks,
    "v0.8-hide_secrets": hide,
    "v0.8-locked_paths": locked,
    "v0.8-apply_approved": approved,
}

WRONG = {
    "v0.8-leaking_paths": [
        (lambda *args: leaks(*args, lambda secret, old: False), "already there"),
        (lambda *args: leaks(*args, lambda secret, old: "k9x2" in old), "does not excuse"),
        (lambda change, secrets: leaks(change, [f" {s}" for s in secrets]), "spaces around"),
    ],
    "v0.8-hide_secrets": [
        (lambda *args: hide(*args, order=list), "longer secret"),
        (hide_by_alphabet, "start of the longer"),
        (lambda *args: hide(*args, escape=str), "plain text"),
        (hide_by_popping, "Take nothing out"),
    ],
    "v0.8-locked_paths": [
        (lambda change: locked(change, side="after"), "from before"),
        (lambda change: locked(change, always=()), "next edit"),
        (lambda change: locked(change) * (LIMITS_FILE in change.before), "create the limits"),
        (lambda change: locked(change) * (change.author in (AGENT, REFLECTOR)), "everyone but"),
        (lambda change: locked(change) * (change.before.get(LIMITS_FILE) != "{}"), "no list"),
        (locked_by_letters, "whole paths"),
    ],
    "v0.8-apply_approved": [
        (lambda change, now: change.after, "later fact"),
        (lambda *args: approved(*args, looks=False), "overwrite"),
        (lambda change, now: approved(change, now, looks=bool(change.before)), "made since"),
        (lambda *args: approved(*args, copy=lambda now: now), "Do not change `now`"),
    ],
}
