"""The course kit: scratch agents, pictures, widgets and checked exercises for the notebooks."""

from minilletta.course.checking import check, hint, solution, solved
from minilletta.course.lab import git, lab_agent, real_model, scratch_folder, showing_errors
from minilletta.course.pictures import show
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
