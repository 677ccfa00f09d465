"""What a loss of power or a bad disk can do to a memory repository, and how to mend it."""

import re
import zlib
from contextlib import suppress
from hashlib import sha1
from pathlib import Path

from minilletta.core.errors import MinillettaError
from minilletta.core.text import count
from minilletta.store.disk import write_atomically
from minilletta.store.memory.git import USER, GitError, require_known_format
from minilletta.store.memory.history import FULL_HASH, History, decode, encode
from minilletta.store.memory.install import first_commit
from minilletta.store.memory.repository import Repository
from minilletta.store.memory.writing import still_held

WHOLE_REF = re.compile(rb"([0-9a-f]{40}|ref: refs/.+\n)\s*")


def damage(memory: History) -> list[str]:
    """What is damaged, worded for the user. It only reads."""
    if (memory.git_dir / "config").exists():
        require_known_format(memory.path)  # whole refs of another format would look broken
    cut = _broken_refs(memory)
    if (index := memory.git_dir / "index").exists():
        data = index.read_bytes()
        cut += [] if data[-20:] in (sha1(data[:-20]).digest(), bytes(20)) else [index]
    found = [f"{file} is empty or cut short" for file in cut]
    if objects := _broken_objects(memory):
        found.append(f"{count(len(objects), 'object')} of git cannot be read, such as {objects[0]}")
    if not found and not _is_whole(memory, "HEAD"):
        found.append(f"part of the history in {memory.git_dir} is missing")
    return found or [f"{memory.path / path} is empty or cut short" for path in cut_short(memory)]


def cut_short(memory: History) -> list[str]:
    """The files that end within a line. Someone who deletes the last lines leaves a whole one."""
    return [
        path
        for path, (kept, lost) in _cut_files(memory).items()
        if not kept.endswith("\n") and not lost.startswith(("\r", "\n"))
    ]


def recover(memory: Repository) -> list[str]:
    """Go to the newest commit that is whole, and commit the files over it. Say what was done."""
    if not (memory.git_dir / "config").exists():
        return []  # no repository at all: opening the agent says what to do
    with memory.lock():
        if not (done := [f"Found that {each}." for each in damage(memory)]):
            return []
        head = _clear_away(memory)
        memory.git("add", "--all")  # the files give back the newest blobs, and the newest trees
        memory.git("write-tree")
        branch = f"refs/heads/{memory.branch_name() or 'main'}"
        reflog = memory.git_dir / "logs" / branch
        earlier = FULL_HASH.findall(decode(reflog.read_bytes()))[::-1] if reflog.exists() else []
        whole = (tip for tip in dict.fromkeys([head, *earlier]) if _is_whole(memory, tip))
        tip = next(whole, None) or first_commit(memory)
        write_atomically(memory.git_dir / branch, f"{tip}\n".encode())
        write_atomically(memory.git_dir / "HEAD", f"ref: {branch}\n".encode())
        memory.git("reset", "-q", env=USER.signature(memory.clock.now()))
        memory.git("reflog", "expire", "--all", "--stale-fix", "--expire=never")
        done.append(f"Memory is at {tip[:7]}, the newest commit that is whole.")
        if memory.journal.exists() and not memory.journal.read_bytes().endswith(tip.encode()):
            memory.journal.unlink()  # it may lead to a commit that is lost
        with memory.settled():
            for path, parts in _cut_files(memory).items():
                write_atomically(memory.path / path, encode("".join(parts)))
                done.append(f"Restored the end of {path}.")
        return done + ([] if tip == head else _commit_what_is_newer(memory))


def _commit_what_is_newer(memory: Repository) -> list[str]:
    loose = {path: memory.on_disk(path) for path in memory.loose_edits()}
    if cut := [path for path, text in loose.items() if text and not text.endswith("\n")]:
        return [f"Check the last line of {', '.join(cut)}, then commit the files."]
    try:
        sha = memory.commit_loose_edits("Recover memory from its files")
    except MinillettaError as error:
        return [f"The files hold newer text, which stays in the folder: {error}"] if loose else []
    return [f"Committed the newer text of the files as {sha[:7]}."]


def _clear_away(memory: Repository) -> str:
    """Delete what is unreadable or can be made again. Return HEAD's commit, if it still has one."""
    head, broken = "", [*_broken_refs(memory), *_broken_objects(memory)]
    remade = [*memory.git_dir.glob("index"), *memory.git_dir.glob("refs/remotes/sync/*")]
    with suppress(GitError):
        head = memory.head()
    for file in filter(Path.is_file, {*broken, *remade, *still_held(memory.git_locks())}):
        file.chmod(0o600)  # Windows deletes no file that is read-only
        file.unlink()
    if not (memory.git_dir / "HEAD").exists():
        write_atomically(memory.git_dir / "HEAD", b"ref: refs/heads/main\n")
    return head


def _broken_refs(memory: History) -> list[Path]:
    refs = [memory.git_dir / "HEAD", *memory.git_dir.glob("refs/**/*")]
    files = (ref for ref in refs if ref.is_file() and ref.suffix != ".lock")
    return [ref for ref in files if not WHOLE_REF.fullmatch(ref.read_bytes())]


def _broken_objects(memory: History) -> list[Path]:
    broken = []
    for file in sorted(memory.git_dir.glob("objects/??/[0-9a-f]*")):
        try:
            zlib.decompress(file.read_bytes())
        except zlib.error:
            broken.append(file)
    return broken


def _is_whole(memory: History, commit: str) -> bool:
    try:
        memory.git("rev-list", "--objects", "--quiet", commit, "--")
    except GitError:
        return False
    return True


def _cut_files(memory: History) -> dict[str, tuple[str, str]]:
    """Each file that holds only the start of its committed text: that start, and the rest."""
    files = memory.files()
    texts = {path: memory.on_disk(path) for path in files}
    starts = {path: text.rstrip("\0") for path, text in texts.items() if text is not None}
    return {
        path: (start, files[path][len(start) :])
        for path, start in starts.items()
        if texts[path] != files[path] and files[path].startswith(start)
    }
