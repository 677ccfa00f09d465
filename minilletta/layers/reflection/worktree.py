"""A private copy of memory for the reflector, so that half a thought never reaches the agent."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from minilletta.layers.git_memory.git import REFLECTOR
from minilletta.layers.git_memory.repository import Repository

BRANCH = "reflection"


@contextmanager
def worktree(main: Repository, path: Path) -> Iterator[Repository]:
    """A branch of `main`, checked out at `path`. Both are removed afterwards, come what may."""
    git_dir = main.git_dir / "worktrees" / path.name

    def sweep() -> None:
        # Not `git worktree remove`, which refuses the half-made one that a killed run leaves.
        for folder in (path, git_dir):
            shutil.rmtree(folder, ignore_errors=True)
        (main.git_dir / "refs" / "heads" / f"{BRANCH}.lock").unlink(missing_ok=True)
        main.git("update-ref", "-d", f"refs/heads/{BRANCH}")

    try:
        with main.writing():
            sweep()
            signature = REFLECTOR.signature(main.clock.now())
            main.git("worktree", "add", "-b", BRANCH, str(path), "HEAD", env=signature)
        yield Repository(path, main.clock, main.checks, git_dir)
    finally:
        with main.writing():
            sweep()
