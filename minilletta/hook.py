"""The pre-commit hook of a memory repository: a person's commit meets the agent's own checks."""

import os
import sys
from pathlib import Path

from minilletta.agent import Agent
from minilletta.core.errors import MinillettaError
from minilletta.layers.git_memory.git import USER
from minilletta.layers.git_memory.history import History
from minilletta.layers.git_memory.repository import Change
from minilletta.settings import Settings


def check_staged_files() -> None:
    # The hook may be running in a person's own worktree; the agent is found beside the main one.
    here = History(Path.cwd())
    folder = (here.path / here.git("rev-parse", "--git-common-dir")).resolve().parents[1]
    memory = Agent(folder.parents[1], folder.name, mode="read", settings=Settings()).memory
    # `git commit -a` stages into an index of its own, and names it in this variable.
    index = {name: os.environ[name] for name in ["GIT_INDEX_FILE"] if name in os.environ}
    memory.check(Change(here.files(), here.files(here.git("write-tree", env=index)), USER))


if __name__ == "__main__":
    try:
        check_staged_files()
    except MinillettaError as error:
        sys.exit(f"minilletta: {error}")
