"""Changing memory: every change is checked, and records who made it and why."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from minilletta.core.clock import Clock
from minilletta.core.errors import MinillettaError, ToolError, WrongResult
from minilletta.core.text import as_sentence, spelt_out
from minilletta.store.disk import log
from minilletta.store.memory.files import Files, Unreadable, changed_paths
from minilletta.store.memory.git import SYNC, USER, Author
from minilletta.store.memory.history import folders_of
from minilletta.store.memory.merge import merge_files
from minilletta.store.memory.merge_lines import Dropped, Keep
from minilletta.store.memory.writing import Edits, Writer, still_held
from minilletta.store.names import folded, leaves_memory

MANY_FILES = 1_000  # so many take seconds


class Refused(ToolError):
    """A change was not committed, and left no trace."""

    def __init__(self, reason: str, verdict: str = "not saved. ") -> None:
        super().__init__(verdict + reason)
        self.reason = reason


class Unchanged(Refused):
    """An edit left every file as it was."""


class Source(NamedTuple):
    """A message that caused a change. Its text is for the checks, and is never committed."""

    at: str
    message: str
    conversation: str
    text: str = ""


@dataclass(frozen=True)
class Change:
    before: Files
    after: Files
    author: Author
    subject: str = ""
    sources: tuple[Source, ...] = ()
    replaces: str = ""  # a path, where the lines that are added replace those that are dropped

    @cached_property
    def paths(self) -> list[str]:
        return changed_paths(self.before, self.after)

    @property
    def edits(self) -> Edits:
        return {path: self.after.get(path) for path in self.paths}

    @property
    def drops_lines(self) -> bool:
        lines = ((self.before.get(p, ""), self.after.get(p, "")) for p in self.paths)
        return any({*old.splitlines()} - {*new.splitlines()} for old, new in lines)

    @property
    def is_by_owner(self) -> bool:
        """A pull brings the owner's own memory, already guarded on the machine that wrote it."""
        return self.author in (USER, SYNC)

    def message(self, now: str) -> str:
        """The subject and the trailers. Each stays on its line, so none can forge another."""
        trailers = [f"Source: {s.at} {s.message} {s.conversation}" for s in self.sources]
        if self.replaces:
            trailers.append(f"Replaces: {self.replaces}")
        # Git's whole seconds cannot order a commit among messages.
        if "." in now and (self.drops_lines or not self.sources):
            trailers.append(f"At: {now}")
        lines = [self.subject.strip() or "Edit memory", "", *trailers]
        return "\n".join(map(spelt_out, lines)).rstrip()


CommitCheck = Callable[[Change], list[str]]  # the reasons to refuse a change; none lets it pass


class Repository(Writer):
    def __init__(self, path: Path, clock: Clock, checks: list[CommitCheck]) -> None:
        super().__init__(path)
        self.clock, self.checks = clock, checks
        self.push_checks: list[CommitCheck] = []  # for each commit, before it leaves this machine

    def check(self, change: Change) -> None:
        if len(change.paths) > MANY_FILES:
            log.warning("Checking %s changed files.", f"{len(change.paths):,}")
        for check in self.checks:
            if (reasons := check(change)) is None:
                raise WrongResult(
                    f"The commit check {getattr(check, '__name__', check)} returned None. Is a "
                    "`return` missing? Return the reasons to refuse the change, or [] to allow it."
                )
            if reasons:
                reasons = [reasons] if isinstance(reasons, str) else reasons
                raise Refused("\n".join(map(as_sentence, reasons)))

    def edit(
        self,
        edit: Callable[[Files], Files],
        subject: str,
        author: Author,
        sources: Sequence[Source] = (),
        replaces: str = "",
    ) -> str:
        """Commit what `edit` makes of the files at HEAD, and return the new hash."""
        with self.writing():
            head = self.head()
            before, after = self.files(head), edit(self.files(head))
            if before == after:
                raise Unchanged("that would change nothing.", "nothing to commit: ")
            change = Change(before, after, author, subject, tuple(sources), replaces)
            self._approve(change)
            return self._commit([head], change)

    def commit_loose_edits(self, subject: str, only: Sequence[str] = ()) -> str:
        def as_on_disk(files: Files) -> Files:
            loose = self.loose_edits()
            if unedited := [path for path in only if path not in loose]:
                edited = ", ".join(loose) or "none"
                raise MinillettaError(f"{unedited[0]} has no uncommitted edit. Edited: {edited}.")
            current = files | {path: self.on_disk(path) for path in only or loose}
            return {path: text for path, text in current.items() if text is not None}

        return self.edit(as_on_disk, subject, USER)

    def waiting_edits(self) -> list[str]:
        """The loose edits, once any other writer has finished."""
        with self.settled():
            return self.loose_edits()

    def revert(self, name: str) -> str:
        """Undo one commit with a new one, keeping all that came after it."""
        [commit] = self.log("-1", self.resolve(name))
        if not commit.parents:
            raise MinillettaError("The first commit cannot be reverted.")
        done, undone = self.files(commit.sha), self.files(commit.parents[0])
        # The old subject would quote what is being removed, so only the reverts in it are kept.
        earlier = re.findall(r"Revert \w{7}\b", commit.subject)
        subject = ": ".join([f"Revert {commit.sha[:7]}", *earlier])
        subjects = [later.subject for later in self.log(f"{commit.sha}..")]
        # An odd count means that the latest revert has not itself been reverted.
        if sum(f"Revert {commit.sha[:7]}" in later for later in subjects) % 2:
            raise Refused(f"{commit.sha[:7]} has already been reverted.", "nothing to commit: ")
        return self.edit(lambda files: merge_files(done, files, undone), subject, USER)

    def branch(self) -> "Branch":
        """A private line of commits from HEAD. Nobody sees them until they are merged."""
        return Branch(self)

    def merge(
        self,
        theirs: str,
        subject: str,
        author: Author,
        keep: Keep | None = None,
        sources: Sequence[Source] = (),
    ) -> str:
        """Bring in the commit `theirs`. The result is checked even when nothing conflicts."""
        with self.writing():
            head = self.head()
            base = self.git("merge-base", head, theirs)
            if base == theirs:
                return head
            after = self.files(theirs) if base == head else self._merged(base, head, theirs, keep)
            change = Change(self.files(head), after, author, subject, tuple(sources))
            self._approve(change)
            if base == head:
                return self._advance(head, theirs)
            return self._commit([head, theirs], replace(change, sources=()))

    def _merged(self, base: str, mine: str, theirs: str, keep: Keep | None) -> Files:
        def how(path: str, line: str) -> list[Dropped]:
            return [self._how_dropped(f"{base}..{tip}", path, line) for tip in (mine, theirs)]

        return merge_files(self.files(base), self.files(mine), self.files(theirs), keep, how)

    def _how_dropped(self, commits: str, path: str, line: str) -> Dropped:
        """What the commit that took `line` out of `path` has recorded."""
        exactly = "-G^" + re.sub(r"[\\.^$*+?(){|[]", r"\\\g<0>", line) + "\r?$"
        for patch in self.patches("-1", exactly, commits, "--", path):
            if path in patch.trailer("Replaces"):
                return "replaced"
            if not any(lines.strip() for lines in patch.added.values()):
                return "removed"
        return "unknown"

    def _approve(self, change: Change) -> None:
        self.check(change)
        folders = folders_of(change.after)
        if clashing := [folder[:-1] for folder in folders if folder[:-1] in change.after]:
            raise Refused(f"{clashing[0]} needs one name for both a file and a folder.")
        for path, text in change.edits.items():
            if text is not None and leaves_memory(path):
                raise Refused(f"{path!r} is not a path inside memory.")
            if isinstance(text, Unreadable):
                raise Refused(f"{path}: {text}.")
        self._spare_loose_edits(change)

    def _spare_loose_edits(self, change: Change) -> None:
        # On a disk that ignores case, a file renamed from notes.md is found under Notes.md too.
        deleted = {folded(p): change.before[p] for p, text in change.edits.items() if text is None}
        for path, text in change.edits.items():
            expected, file = change.before.get(path), self.path / path
            if self.on_disk(path) not in (expected, text, deleted.get(folded(path), expected)):
                raise Refused(
                    f"{path} has uncommitted edits, which this would overwrite. "
                    "The user must commit or undo them first."
                )
            if text is not None and (file.is_dir() or any(map(Path.is_file, file.parents))):
                raise Refused(f"{path} needs one name for both a file and a folder.")

    def _commit(self, parents: list[str], change: Change) -> str:
        now = self.clock.now()
        commit = self.add_commit(parents, change.edits, change.message(now), change.author, now)
        self._remember(commit, change.after)  # saves reading them straight back
        return self._advance(parents[0], commit)

    def _advance(self, old: str, new: str) -> str:
        branch = self.branch_name()
        if not branch or (self.git_dir / "MERGE_HEAD").exists():
            raise Refused(
                f"{self.path} is on no branch, or in the middle of a merge, where a "
                "commit could be lost. Finish there, or run `git switch main`."
            )
        needed = ("index", "HEAD", f"refs/heads/{branch}")
        if locks := still_held([self.git_dir / f"{name}.lock" for name in needed]):
            raise Refused(f"{locks[0]} exists. If no git is running, delete it.")
        if self.head() != old:
            raise Refused(f"Someone has just committed in {self.path}.")
        self.move_head(old, new)
        return new


class Branch(Repository):
    """It has no folder and no ref, so a run that is killed leaves nothing to clear away."""

    def __init__(self, main: Repository) -> None:
        super().__init__(main.path, main.clock, main.checks)
        self.base = self._tip = main.head()
        self._remember(self.base, main.files(self.base))

    def head(self) -> str:
        return self._tip

    def loose_edits(self) -> list[str]:
        return []

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self.lock():
            yield

    def _spare_loose_edits(self, change: Change) -> None:
        """They are spared when the branch is merged."""

    def _advance(self, old: str, new: str) -> str:
        self._tip = new
        return new
