"""The course kit: scratch agents, pictures, widgets and checked exercises for the notebooks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from minilletta.course.checking import check, hint, solution, solved
from minilletta.course.lab import git, lab_agent, real_model, scratch_folder, showing_errors
from minilletta.course.pictures import show

if TYPE_CHECKING:
    from minilletta.course.widgets import chat_panel, explore

__all__ = [
    "chat_panel",
    "check",
    "explore",
    "git",
    "hint",
    "lab_agent",
    "real_model",
    "scratch_folder",
    "show",
    "showing_errors",
    "solution",
    "solved",
]


def __getattr__(name: str) -> Any:
    """Load ipywidgets on demand: the checker starts sooner, and selftest runs if it is broken."""
    if name not in ("chat_panel", "explore"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("minilletta.course.widgets"), name)
