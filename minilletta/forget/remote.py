"""Erasures and sync: no machine may bring an erased text back without its owner hearing of it.

An erasure travels as a note, an empty commit that says only that something was erased. A machine
that hears of it stops syncing until its owner types the text there. Only the owner forces a push.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from minilletta.core.errors import MinillettaError
from minilletta.forget.erase import Site, erase_here, erase_once, eraser_for
from minilletta.forget.find import Forgetting
from minilletta.forget.history import has_hashed_notes, holds, prune
from minilletta.forget.record import Erasure, erasures, record, unfinished, was_synced
from minilletta.forget.spellings import Eraser
from minilletta.store.memory.git import USER, run_git
from minilletta.store.memory.repository import Repository
from minilletta.store.sync.remote import Remote
from minilletta.store.sync.state import FETCHED, Unreachable, fetched_branches

SUBJECT = "Note that a text was erased"
LOOKING_SECONDS = 25
NOTE = r"Erased: ([\w-]{1,40}) (_erased\d{0,9}_)"
WRONG_TEXT = (
    "Memory's history still differs from the erased one, so that was not the text, or not all of "
    "it. Run this again with the text that was erased. If you no longer know it, move the memory "
    "folder away on each machine that holds it, and sync will make a new copy."
)


class Paused(MinillettaError):
    """An erased text may still be here or on the remote, and a sync would spread it."""

    def __init__(self, erasure: Erasure) -> None:
        super().__init__(erasure.problem)
        self.command = erasure.command


def forget(site: Site, text: str, inside_words: bool) -> Forgetting:
    """Erase a text here, and find out whether the remote holds it too."""
    eraser, memory = eraser_for(site, text, inside_words), site.memory
    is_unknown = was_synced(site.folder)
    if memory and site.remote_root:
        with site.sync_lock(), suppress(Unreachable):
            Remote(site.remote_root, site.folder.name, LOOKING_SECONDS).fetch(memory)
            is_unknown = False
    theirs = fetched_branches(memory) if memory else {}

    def ending(erasure: Erasure) -> None:
        is_held = is_unknown or (memory and fetched_branches(memory) != theirs)
        erasure.stage = "remote" if is_held else "done"
        record(site.folder, erasure)

    try:
        found = erase_here(site, eraser, ending)
        unchecked = "The remote could not be checked." if is_unknown else ""
        found.remote = erasure.problem if (erasure := unfinished(site.folder)) else unchecked
        return found
    finally:
        if memory and theirs and unfinished(site.folder):
            _drop_fetched(site, memory)


def finish(
    site: Site, memory: Repository, remote: Remote, text: str, inside_words: bool = False
) -> Forgetting:
    """Erase a text here and on the remote. With no text, only check that no old history is left."""
    eraser = eraser_for(site, text, inside_words) if text else Eraser("")
    with site.sync_lock():
        remote.fetch(memory)
        before, head = fetched_branches(memory), memory.head()
        _hear(memory, before.get("main", head))
    waiting = [each for each in erasures(site.folder) if each.stage in ("heard", "remote")]
    eraser.mark = waiting[0].mark if waiting else eraser.mark

    def ending(erasure: Erasure) -> None:
        # When this answers another erasure, it takes that one's place and needs no note of its own.
        if waiting:
            waiting[0].message_ids += erasure.message_ids
        else:
            erasure.stage = "remote"
            waiting.append(erasure)
        record(site.folder, waiting[0], instead_of=erasure)

    try:
        if not (found := erase_here(site, eraser, ending)).erased:
            erase_once(site, eraser)  # for the hashes in the notes of release 1.0.0
        with site.sync_lock():
            _replace_remote(memory, remote, before, head, waiting)
            found.left += _left_on(remote, memory, before, eraser)
            for each in waiting[:1] if text else waiting:
                each.stage = "remote" if found.left else "done"
                record(site.folder, each)
        found.remote = erasure.problem if (erasure := unfinished(site.folder)) else ""
        return found
    finally:
        if unfinished(site.folder):
            _drop_fetched(site, memory)


def fetch_with_care(memory: Repository, remote: Remote) -> None:
    """Fetch, unless an erasure is unfinished. Then hear of new ones, and announce our own."""
    site = Site(memory.path.parent, memory.clock)
    if not unfinished(site.folder):
        remote.fetch(memory)
        theirs = fetched_branches(memory).get("main", memory.head())
        if theirs != memory.head():
            _hear(memory, theirs)
            _notice_old_history(site, memory, theirs)
    if erasure := unfinished(site.folder):
        raise Paused(erasure)
    if erasures(site.folder) and (note := _note(memory, memory.head(), theirs)) != memory.head():
        memory.merge(note, SUBJECT, USER)


def _replace_remote(
    memory: Repository, remote: Remote, before: dict[str, str], head: str, waiting: list[Erasure]
) -> None:
    if not (old := before.get("main")):
        return
    new = fetched_branches(memory)["main"]
    is_one_of_several = len(waiting) > 1 and (new, memory.head()) != (old, head)
    if _has_twins(memory, [new], "HEAD") and not is_one_of_several:
        raise MinillettaError(WRONG_TEXT)
    if new != old:
        remote.push(memory, _note(memory, new, new), replacing=old)


def _left_on(
    remote: Remote, memory: Repository, before: dict[str, str], eraser: Eraser
) -> list[str]:
    after = fetched_branches(memory)
    branches = [name for name in before if name != "main" and before[name] != after.get(name)]
    left = [f"the remote's branch {name}" for name in branches]
    if remote.folder:
        run_git(remote.folder, "reflog", "expire", "--expire=now", "--all")
        prune(remote.folder)
    if before and not left:
        with remote.readable(memory.git_dir / "remote-copy") as repository:
            left = ["a tag or another ref of the remote"] if holds(repository, eraser) else []
    return left


def _hear(memory: Repository, theirs: str) -> None:
    """Record the erasures of other machines. One that has no past has nothing to erase."""
    folder = memory.path.parent
    known = {each.id for each in erasures(folder)}
    for _, erasure in _notes(memory, theirs, "^HEAD"):
        if erasure.id not in known:
            is_new = len(memory.log("-2")) == 1 and not any(folder.glob("conversations/*/*.jsonl"))
            erasure.stage = "done" if is_new else "heard"
            record(folder, erasure)


def _notice_old_history(site: Site, memory: Repository, theirs: str) -> None:
    """Someone may have pushed, or restored here, commits from before an erasure."""
    if not (known := erasures(site.folder)) or unfinished(site.folder):
        return
    notes = [sha for sha, _ in _notes(memory, "HEAD", theirs)]
    is_back = notes and any(_has_twins(memory, notes, tip) for tip in (theirs, "HEAD"))
    if is_back or has_hashed_notes(memory, theirs):
        known[-1].stage = "remote"
        record(site.folder, known[-1])
        _drop_fetched(site, memory)


def _has_twins(memory: Repository, ours: list[str], theirs: str) -> bool:
    """Whether two histories have one commit in two forms, as it was before and after an erasure."""

    def commits(*revisions: str) -> set[tuple[str, ...]]:
        layout = "--format=%P %at %ct%n%(trailers:key=Source,key=At)"
        log = memory.git("log", "-z", layout, *revisions, "--")
        never_erased = re.compile(r"(?m)\A.+|^Source: \S* \S+|^At: .*")
        return {tuple(never_erased.findall(each)) for each in log.split("\0") if each}

    return bool(commits(*ours) & commits(theirs, "--not", *ours))


def _drop_fetched(site: Site, memory: Repository) -> None:
    """The remote's commits may hold an erased text, which must not stay here, even unmerged."""
    with site.sync_lock(), memory.writing():
        for name in fetched_branches(memory):
            memory.git("update-ref", "-d", f"{FETCHED}/{name}")
        prune(memory.path)


def _notes(memory: Repository, *commits: str) -> Iterator[tuple[str, Erasure]]:
    log = memory.git("log", "-z", "--reverse", "--grep=^Erased: ", "--format=%H%B", *commits, "--")
    for commit in log.split("\0"):
        for id, mark in re.findall(NOTE, commit):
            yield commit[:40], Erasure(id=id, mark=mark, stage="heard")


def _note(memory: Repository, parent: str, theirs: str) -> str:
    """A commit on `parent` that tells of the erasures which neither history has told of."""
    told = {each.id for _, each in _notes(memory, parent, theirs)}
    untold = [each for each in erasures(memory.path.parent) if each.id not in told]
    message = "\n".join([SUBJECT, "", *(f"Erased: {each.id} {each.mark}" for each in untold)])
    return memory.add_commit([parent], {}, message, USER, memory.clock.now()) if untold else parent
