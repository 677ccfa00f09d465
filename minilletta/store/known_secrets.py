"""Every credential that an agent's logs hold, so that it is known later without its label.

The values live only in this process. `secrets.json` says where in the logs they stand, which
spares a new process the search, and is useless once the logs have been erased.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from threading import RLock

import regex
from pydantic import Field

from minilletta.core.data import Data
from minilletta.core.errors import MinillettaError
from minilletta.core.words import INSIDE_A_WORD
from minilletta.store.disk import Record
from minilletta.store.log import parse_line
from minilletta.store.secrets import SHORTEST_KEY, USUAL_PASSWORD, FindSecrets, Secret

REDACTED = "[redacted]"
SHORTEST = 4  # a shorter password would be found everywhere
CUT_SHORT = regex.compile(r"(?<![!-~])([!-~]{3,80})…")  # a reply or a summary may keep only a start
WORTH_SAVING = 200_000  # bytes of logs; fewer are quickly searched again
MANY_LOGS = 200  # so many take too long to look at for every text


class Searched(Data):
    inode: int = 0
    size: int = 0
    lines: list[int] = Field(default_factory=list)  # where each line that holds a credential starts


class Places(Record):
    """secrets.json."""

    basis: str = ""  # who searched, and after which erasure
    logs: dict[str, Searched] = Field(default_factory=dict)


def redact(text: str, secrets: list[Secret]) -> str:
    for value in sorted({secret.value for secret in secrets}, key=len, reverse=True):
        text = regex.sub(_as_a_whole(value), REDACTED, text)
    return text


def _as_a_whole(value: str) -> str:
    """A pattern for `value` in any letter case, and not inside a longer word or number."""
    if len(value) < SHORTEST:
        return f"(?<=:){regex.escape(value)}(?=@)"  # only a URL has one so short
    edge = "" if len(value) >= SHORTEST_KEY else f"(?!{INSIDE_A_WORD})"
    return rf"(?V1)(?:(?<=\\[nrt])|{edge})(?i:{regex.escape(value)}){edge}"


class KnownSecrets:
    def __init__(self, folder: Path, finder: Callable[[], FindSecrets]) -> None:
        self.folder, self.finder, self.may_save = folder, finder, False
        self._places, self._lock, self.is_fresh_until = Places(), RLock(), 0.0
        self._known: dict[str, Secret] = {}  # by their values in lower case

    def conceal(self, text: str) -> str:
        if time.monotonic() >= self.is_fresh_until:
            self.read_logs()
        return redact(text, self.find(text))

    def find(self, text: str) -> list[Secret]:
        """The credentials that are recognised in `text`, and those that were recognised before."""
        with self._lock:
            lower = text.lower()
            suspects = [secret for value, secret in self._known.items() if value in lower]
            for start in CUT_SHORT.findall(lower) if "…" in text else []:
                whole = (each for value, each in self._known.items() if value.startswith(start))
                suspects += [Secret(each.kind, f"{start}…") for each in whole]
        again = [secret for secret in suspects if regex.search(_as_a_whole(secret.value), text)]
        return [*self.finder()(text), *again]

    def read_logs(self) -> None:
        """Search whatever has been logged since the last time, by any process."""
        with self._lock:
            self._start_again_if_outdated()
            began, logs = time.monotonic(), dict(self._logs())
            seconds = time.monotonic() - began
            searched = sum(self._search(name, *state) for name, state in logs.items())
            self.is_fresh_until = time.monotonic() + 10 * seconds if len(logs) > MANY_LOGS else 0
            if self.may_save and searched > WORTH_SAVING:
                with suppress(MinillettaError):  # it is only a cache
                    self._places.save(self.folder / "secrets.json")

    def _start_again_if_outdated(self) -> None:
        finder, erased = self.finder(), self.folder / "erased.json"
        name = f"{finder.__module__}.{getattr(finder, '__qualname__', '')}"
        basis = f"{name} {erased.exists() and erased.stat().st_mtime_ns}"
        if self._places.basis != basis:
            saved = Places.load_or_discard(self.folder / "secrets.json")
            self._places = saved if saved and saved.basis == basis else Places(basis=basis)
            self._known = {}
            for name, searched in self._places.logs.items():
                for start in searched.lines:
                    with suppress(OSError), self._log(name).open("rb") as log:
                        log.seek(start)
                        self._learn(log.readline())

    def _logs(self) -> Iterator[tuple[str, tuple[int, int]]]:
        folder = self.folder / "conversations"
        for name in os.listdir(folder) if folder.is_dir() else []:  # noqa: PTH208
            with suppress(OSError):  # pathlib would take three times as long
                state = os.stat(f"{folder}/{name}/messages.jsonl")  # noqa: PTH116
                yield name, (state.st_ino, state.st_size)

    def _search(self, name: str, inode: int, size: int) -> int:
        """Read the new end of one log, or all of it if it was replaced. Return how many bytes."""
        done = self._places.logs.get(name)
        if not done or done.inode != inode or done.size > size:
            done = self._places.logs[name] = Searched(inode=inode)
        if (start := done.size) < size:
            with suppress(FileNotFoundError), self._log(name).open("rb") as log:
                log.seek(start)
                for line in log:
                    is_secret = self._learn(line)
                    if line.endswith(b"\n"):  # or its writer has not finished
                        done.lines += [done.size] if is_secret else []
                        done.size += len(line)
        return done.size - start

    def _learn(self, line: bytes) -> bool:
        if not (message := parse_line(line)):
            return False
        find = self.finder()
        # From anyone but the user, "a good password is lengthy" must not ban a word for ever.
        # Nor must a short word from the user: "my password is silly" is more likely an opinion.
        said = [
            secret
            for secret in find(message.content)
            if not secret.value.isalpha()
            or (message.is_from_user and len(secret.value) >= USUAL_PASSWORD)
        ]
        arguments = (pair for call in message.tool_calls or [] for pair in call.arguments.items())
        found = said + [each for name, value in arguments for each in find(f'{name} = "{value}"')]
        for kind, value in found:
            for part in {value, *regex.findall(r"(?m)^\S{40,}$", value)}:  # a key has many lines
                self._known[part.lower()] = Secret(kind, part)
        return bool(found)

    def _log(self, name: str) -> Path:
        return self.folder / "conversations" / name / "messages.jsonl"
