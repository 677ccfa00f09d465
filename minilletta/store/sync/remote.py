"""The repository that two machines share: where it is, and how to fetch from it and push to it."""

import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote, unquote

from minilletta.core.text import one_line
from minilletta.store.disk import explaining_disk_errors, keep_private, remove_tree
from minilletta.store.memory.git import run_git
from minilletta.store.memory.repository import Refused, Repository
from minilletta.store.sync.network import network_git
from minilletta.store.sync.pushing import check_unpushed
from minilletta.store.sync.state import FETCHED, Overtaken, Unreachable, fetched_branches

URL = re.compile(r"[^/\\]{2,}:")  # https://host/path or host:path, but not C:\path
LOGIN = re.compile(r"(?<=://)\S*@")
LOST_RACE = re.compile(r"\[rejected\]|cannot lock ref|failed to update ref|incorrect old value")
ABANDONED_LOCK_SECONDS = 2
DETAIL_CHARACTERS = 300


class Remote:
    """One agent's repository under `root`. All its commands together get `seconds` to finish."""

    def __init__(
        self, root: str, agent_id: str, seconds: float = 0, may_create: bool = False
    ) -> None:
        self.may_create = may_create
        self.seconds, self.deadline = seconds, time.monotonic() + seconds
        root = unquote(root.removeprefix("file://")) if root.startswith("file://") else root
        name = f"{quote(agent_id) if '://' in root else agent_id}.git"
        self.folder = None if URL.match(root) else Path(root).expanduser().absolute() / name
        separator = "" if root.endswith((":", "/")) else "/"
        self.url = str(self.folder or f"{root}{separator}{name}")

    def __str__(self) -> str:
        return re.sub(r"(?<=://).*@", "***@", self.url)

    def has_memory(self) -> bool:
        if self.folder and self.folder.parent.is_dir() and not self.folder.exists():
            return False
        with TemporaryDirectory() as nowhere:
            return "refs/heads/main" in self._git(Path(nowhere), "ls-remote", "--", self.url)

    def create(self) -> None:
        """Start a missing repository in a folder, unless the folder too is missing."""
        if not self.folder or self.folder.exists() or not self.folder.parent.is_dir():
            return
        with explaining_disk_errors(self.folder), TemporaryDirectory(dir=self.folder.parent) as new:
            run_git(Path(new), "init", "--bare", "-b", "main", "--template=", "draft")
            keep_private(Path(new, "draft"))
            with suppress(OSError):  # another machine was quicker
                Path(new, "draft").rename(self.folder)

    def fetch(self, memory: Repository) -> None:
        """Update our copy of the remote's branches. Memory itself does not change."""
        if self.may_create:
            self.create()
        for lock in (memory.git_dir / FETCHED).rglob("*.lock"):
            lock.unlink()  # only one sync runs at a time, so a killed one left this
        options = ("--quiet", "--prune", "--no-tags", "--no-write-fetch-head")
        self._git(memory.path, "fetch", *options, "--", self.url, f"+refs/heads/*:{FETCHED}/*")
        if (branches := fetched_branches(memory)) and "main" not in branches:
            raise Refused("The remote holds an unrelated history, with no branch main.")

    def push(self, memory: Repository, commit: str, replacing: str = "") -> None:
        """Move the remote's main on to `commit`. Only the commit `replacing` may be lost."""
        check_unpushed(memory, commit)
        options = ["--porcelain", "--no-signed", "--no-follow-tags", "--recurse-submodules=no"]
        if replacing:
            options.append(f"--force-with-lease=main:{replacing}")
        if self.folder:
            _clear_abandoned_locks(self.folder)
            # The receiving end is our own git too, and would run the user's global hooks.
            options.append("--receive-pack=git -c core.hooksPath=hooks receive-pack")
        self._git(memory.path, "push", *options, "--", self.url, f"{commit}:refs/heads/main")
        memory.git("update-ref", f"{FETCHED}/main", commit)

    @contextmanager
    def readable(self, scratch: Path) -> Iterator[Path]:
        """The repository itself or, if it is on a server, a copy of its branches and tags."""
        remove_tree(scratch)  # a killed run may have left one
        try:
            if not self.folder:
                options = ("--bare", "--quiet", "--no-local")
                self._git(scratch.parent, "clone", *options, "--", self.url, str(scratch))
            yield self.folder or scratch
        finally:
            remove_tree(scratch)

    def _git(self, folder: Path, *args: str) -> str:
        if self.folder and not self.folder.parent.is_dir():
            raise Unreachable("there is no folder at MINI_LETTA_REMOTE_ROOT")
        if self.folder and not self.folder.exists():
            raise Unreachable(f"{self.folder.name} is missing. The sync command creates it again")
        try:
            code, output = network_git(folder, *args, seconds=self.deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            raise Unreachable(f"{self} did not answer in {self.seconds:g} seconds") from None
        if code == 0:
            return output
        if args[0] == "push" and LOST_RACE.search(output):
            raise Overtaken
        said = one_line(LOGIN.sub("***@", output.replace(self.url, str(self))))
        raise Unreachable(f"git {args[0]} failed for {self}: {said[:DETAIL_CHARACTERS]}")


def _clear_abandoned_locks(repository: Path) -> None:
    """A live push holds these for a moment. One that stays put was left by a killed push."""
    for lock in (repository / "refs/heads/main.lock", repository / "HEAD.lock"):
        with suppress(OSError):
            made = lock.stat().st_mtime_ns
            time.sleep(ABANDONED_LOCK_SECONDS)
            if lock.stat().st_mtime_ns == made:
                lock.unlink()
