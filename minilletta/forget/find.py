"""The places where an agent keeps text, and which of them hold one particular text."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from minilletta.core.text import count, one_line, printable, shortened
from minilletta.core.words import terms
from minilletta.forget.history import stored_texts
from minilletta.forget.record import FILE
from minilletta.forget.spellings import Eraser, Span, folded, unescaped
from minilletta.store.memory.history import decode

Progress = Callable[[str, int, int], None]  # what is being done, how much of it, and out of what

MOST_SHOWN = 10
BESIDE = 40  # characters
EDGE = re.compile(r'["\n]')
CACHES = ("recall.*", "secrets.json")  # made from the logs, so they are deleted and not edited
OUT_OF_REACH = (
    "This cannot erase the same fact in other words, exports, backups, your shell's history, or "
    "the logs of your model's provider. If the text is a password or a key, change it."
)


@dataclass
class Forgetting:
    """What `forget` found and, after a yes, what it did."""

    places: dict[str, list[str]] = field(default_factory=dict)  # each with its copies, [marked]
    inside: list[str] = field(default_factory=list)  # copies inside a longer word, which stay
    near: list[str] = field(default_factory=list)  # lines that share its words, which stay
    messages: list[tuple[str, str]] = field(default_factory=list)  # each conversation, and id
    erased: bool = False
    left: list[str] = field(default_factory=list)  # places that hold it even so
    remote: str = ""  # what the remote may still hold, and how to clear it

    def listing(self) -> str:
        lines = [f"Found in {count(len(self.places), 'place')}."]
        for place, copies in self.places.items():
            lines.append(f"  {place} ({len(copies):,})")
            most = None if place.startswith("memory/") else 2  # "Will" is also in "I will go"
            lines += [f"      {copy}" for copy in [*dict.fromkeys(copies)][:most]]
        for heading, others in [
            ("Inside longer words, which stay unless you add --inside-words:", self.inside),
            ("Similar lines, which will not be erased:", self.near),
        ]:
            shown = [f"  {line}" for line in dict.fromkeys(others)][:MOST_SHOWN]
            lines += [heading, *shown] if shown else []
        return printable("\n".join(lines))

    def outcome(self) -> str:
        left = (f"Still in {place}. Remove it there by hand." for place in self.left)
        lines = [f"Erased from {count(len(self.places), 'place')}.", *left, self.remote]
        return printable("\n".join(filter(None, lines)))

    def __repr__(self) -> str:
        return f"{self.outcome() if self.erased else self.listing()}\n{OUT_OF_REACH}"


def caches_in(folder: Path) -> list[Path]:
    return sorted(path for pattern in CACHES for path in folder.glob(pattern))


def files_in(folder: Path, but: tuple[str, ...] = ()) -> list[Path]:
    """The files below `folder`, apart from git's own and those whose names fit `but`."""
    files: list[Path] = []
    for entry in sorted(os.scandir(folder), key=str) if folder.is_dir() else []:
        if not entry.is_symlink() and not any(fnmatch(entry.name, each) for each in (".git", *but)):
            files += files_in(folder / entry.name) if entry.is_dir() else [folder / entry.name]
    return files


def erased(data: bytes, place: Path, eraser: Eraser) -> bytes:
    """What the file at `place`, within the agent's folder, should hold instead of `data`."""
    if place.parts[0] == "memory" or place.suffix not in (".json", ".jsonl"):
        return eraser.file(data)
    if not eraser.may_be_in(decode(data)):
        return data
    lines = data.splitlines(keepends=True) if place.suffix == ".jsonl" else [data]
    return b"".join(map(eraser.record, lines))


def find(folder: Path, eraser: Eraser, progress: Progress) -> Forgetting:
    found = Forgetting()

    def note(place: str, data: bytes, without: bytes, shown: str) -> None:
        spans = eraser.spans(shown)
        if without != data:
            copies = [_marked(shown, span) for span in spans] or ["(in another encoding)"]
            found.places.setdefault(place, []).extend(copies)
        if place.endswith((".md", ".jsonl")):
            inside = set(eraser.spans(shown, inside_words=True)) - set(spans)
            found.inside += [_marked(shown, span) for span in sorted(inside)]

    notes = [*folder.glob("memory/.git/[A-Z]*_*"), *folder.glob("memory/.git/config")]
    for number, path in enumerate(files := [*files_in(folder, (FILE, *CACHES)), *notes]):
        progress("Searching", number, len(files))
        with suppress(FileNotFoundError):  # a draft that its writer has just renamed
            data, place = path.read_bytes(), path.relative_to(folder)
            if b"\0" in data or eraser.may_be_in(decode(data)):  # UTF-16 has many a zero
                without = erased(data, place, eraser)
                note(place.as_posix(), data, without, _readable(data, place))
                if path.name == "messages.jsonl":
                    ids = ids_of_marked(without, eraser.mark, but=data)
                    found.messages += [(path.parent.name, id) for id in ids]
    names = [path.relative_to(folder / "memory") for path in files_in(folder / "memory")]
    for name in [*names, *(Path(path.name) for path in [*folder.glob("conversations/*"), folder])]:
        for span in eraser.spans(name.as_posix()):
            found.places[f"the name {name.as_posix()}"] = [_marked(name.as_posix(), span)]
    if (folder / "memory/.git").exists():
        for kind, data in sorted(stored_texts(folder / "memory")):
            note(f"git's history: {kind}", data, eraser.file(data), decode(data))
    for cache in caches_in(folder) if found.places else []:
        found.places[cache.name] = ["(made from the logs)"]
    return found


def ids_of_marked(log: bytes, mark: str, but: bytes = b"") -> Iterator[str]:
    """The messages of a log that hold `mark`, apart from those that are the same in `but`."""
    same = set(but.splitlines())
    for line in log.splitlines():
        with suppress(ValueError, LookupError, TypeError):  # a damaged line
            if mark.encode() in line and line not in same:
                yield str(json.loads(line)["id"])


def near_matches(folder: Path, text: str, eraser: Eraser) -> list[str]:
    """The lines that would still hold half of the text's terms, or the starts of them."""
    starts = {folded(term)[:6] for term in terms(text)}
    pattern = re.compile(rf"(?<![a-z0-9])(?:{'|'.join(map(re.escape, starts))})")
    shared: dict[str, int] = {}
    for path in [*folder.glob("memory/**/*.md"), *folder.glob("conversations/*/messages.jsonl")]:
        with suppress(OSError):
            if pattern.search(folded(content := _readable(path.read_bytes(), path))):
                is_log = path.suffix == ".jsonl"
                lines = re.findall('"content": ?"([^"]*)' if is_log else ".+", content)
                for line in map(eraser.text, lines):
                    shared[shortened(one_line(line), 100)] = len({*pattern.findall(folded(line))})
    best = sorted(shared, key=lambda line: (-shared[line], line))[:MOST_SHOWN]
    return [line for line in best if 2 * shared[line] >= len(starts)]


def _readable(data: bytes, place: Path) -> str:
    return unescaped(decode(data)) if place.suffix in (".json", ".jsonl") else decode(data)


def _marked(text: str, span: Span) -> str:
    """A match in brackets, with the words beside it in its own line or JSON string."""
    start, end = span
    before = EDGE.split(text[max(0, start - BESIDE) : start])[-1]
    after = EDGE.split(text[end : end + BESIDE])[0]
    return one_line(f"{before}[{shortened(text[start:end], 60)}]{after}")
