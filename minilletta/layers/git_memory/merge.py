"""A three-way merge for lists of facts.

Git treats changes to neighbouring lines as a conflict, which suits code. Neighbouring facts have
nothing to do with each other, so here only two different changes to the same line conflict.
"""

from collections import defaultdict
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from minilletta.core.errors import MinillettaError
from minilletta.layers.git_memory.files import Files, is_text, normalised, split

Keep = Literal["mine", "theirs", "both"]


class Clash(NamedTuple):
    path: str
    mine: str
    theirs: str

    def __str__(self) -> str:
        return f"{self.path}\n  mine:   {self.mine}\n  theirs: {self.theirs}"


class Conflict(MinillettaError):
    def __init__(self, clashes: list[Clash]) -> None:
        super().__init__("Both sides changed the same line.\n" + "\n".join(map(str, clashes)))
        self.clashes = clashes


def merge_files(base: Files, mine: Files, theirs: Files, keep: Keep | None = None) -> Files:
    """Both sides' changes since `base`. `keep` settles conflicts; without it they are raised."""
    merged: Files = {}
    clashes: list[Clash] = []
    for path in sorted({*base, *mine, *theirs}):
        old, ours, other = base.get(path), mine.get(path), theirs.get(path)
        if other in (old, ours) or ours == old:
            text = other if ours == old else ours
        elif ours is None or other is None or not (is_text(ours) and is_text(other)):
            sides = (
                "(file deleted)" if side is None else "(file changed)" for side in (ours, other)
            )
            clashes.append(Clash(path, *sides))
            text = other if keep == "theirs" or (keep == "both" and ours is None) else ours
        else:
            # Two new files of one name share a frontmatter, and pool their lines below it.
            start = split(ours)[0] if old is None else old
            lines, pairs = merge_lines(_lines(start), _lines(ours), _lines(other), keep)
            clashes += [Clash(path, *pair) for pair in pairs]
            text = "".join(f"{line}\n" for line in lines)
        if text is not None:
            merged[path] = text
    if clashes and keep is None:
        raise Conflict(clashes)
    return merged


def merge_lines(
    base: list[str], mine: list[str], theirs: list[str], keep: Keep | None = None
) -> tuple[list[str], list[tuple[str, str]]]:
    """The merged lines, and each pair of different changes to one line."""
    my_fates, my_additions = _changes(base, mine)
    their_fates, their_additions = _changes(base, theirs)
    already_added = {line for lines in my_additions.values() for line in lines if line.strip()}
    merged: list[str | None] = []
    clashes = []
    for position in range(len(base) + 1):
        merged += my_additions[position]
        merged += [line for line in their_additions[position] if line not in already_added]
        if position == len(base):
            break
        old, ours, other = base[position], my_fates[position], their_fates[position]
        if other in (old, ours) or ours == old:
            merged.append(other if ours == old else ours)
        else:
            clashes.append((ours or "(line deleted)", other or "(line deleted)"))
            merged += {"theirs": [other], "both": [ours, other]}.get(keep or "mine", [ours])
    return [line for line in merged if line is not None], clashes


def _changes(base: list[str], side: list[str]) -> tuple[list[str | None], dict[int, list[str]]]:
    """What each line of `base` became (None if deleted), and the lines added before each."""
    fates: list[str | None] = [None] * len(base)
    additions: dict[int, list[str]] = defaultdict(list)
    for _, start, end, new_start, new_end in SequenceMatcher(None, base, side).get_opcodes():
        new = side[new_start:new_end]
        for position in range(start, end):
            # Where the counts differ, resemblance tells an edited line from an added or lost one.
            spare = len(new) - (end - position)
            if not new or (spare < 0 and _closest(new[0], base[position : position + 1 - spare])):
                continue
            skipped = _closest(base[position], new[: spare + 1]) if spare > 0 else 0
            additions[position] += new[:skipped]
            fates[position], new = new[skipped], new[skipped + 1 :]
        additions[end] += new
    return fates, additions


def _closest(line: str, candidates: list[str]) -> int:
    likeness = [SequenceMatcher(None, line, other).quick_ratio() for other in candidates]
    return likeness.index(max(likeness))


def _lines(text: str) -> list[str]:
    text = normalised(text).rstrip("\n")
    return text.split("\n") if text else []
