"""Import paths of the first release, so that programs and notebooks written for it still run."""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType

# An old module, and the modules that hold its names now.
MOVED = {
    "core.conversation": "store.log",
    "course.figures": "course.draw",
    "course.figures.compaction": "course.draw.compaction",
    "course.figures.exam": "course.draw.exam",
    "course.figures.guards": "course.draw.guards",
    "course.figures.machines": "course.draw.sync",
    "course.figures.recall": "course.draw.recall",
    "course.figures.reflection": "course.draw.reflection",
    "course.pictures": "course.draw.pictures",
    "course.practice_log": "course.practice",
    "course.views": "course.draw.views",
    "layers.compaction.layer": "layers.compaction store.compactions",
    "layers.compaction.plan": "layers.compaction",
    "layers.compaction.summary": "layers.compaction",
    "layers.git_memory.editing": "store.editing",
    "layers.git_memory.files": "store.files layers.git_memory",
    "layers.git_memory.git": "store.git",
    "layers.git_memory.history": "store.history",
    "layers.git_memory.merge": "store.merge",
    "layers.git_memory.prompt": "layers.git_memory store.prompts",
    "layers.git_memory.repository": "store.repository",
    "layers.git_memory.validation": "store.validation layers.git_memory",
    "layers.guardrails.formats": "store.credentials",
    "layers.guardrails.rules": "layers.guardrails retired",
    "layers.guardrails.secrets": "layers.guardrails store.credentials",
    "layers.recall.index": "layers.recall store.words",
    "layers.recall.layer": "layers.recall",
    "layers.recall.scoring": "layers.recall retired",
    "layers.recall.search": "layers.recall",
    "layers.recall.words": "layers.recall store.words",
    "layers.reflection.decisions": "layers.reflection store.reflections retired",
    "layers.reflection.state": "store.reflections",
    "layers.reflection.worktree": "store.worktree",
    "layers.sync.decisions": "layers.sync store.syncing",
    "models.mock_reading": "models.mock.reading",
    "models.mock_rules": "models.mock.rules",
    "models.openai_errors": "models.openai.errors",
    "models.openai_stream": "models.openai.stream models.openai.thinking",
    "models.openai_wire": "models.openai.wire models.openai.request",
}


def install() -> None:
    """Register each old module. Nothing is imported until one of its names is used."""
    for old, homes in MOVED.items():
        module = ModuleType(f"minilletta.{old}")
        vars(module)["__getattr__"] = partial(_find, homes.split())
        sys.modules[module.__name__] = module


def _find(homes: list[str], name: str) -> object:
    for home in homes if not name.startswith("__") else []:
        if hasattr(module := import_module(f"minilletta.{home}"), name):
            return getattr(module, name)
    raise AttributeError(name)
