"""The exercises' checks: one module for each exercise notebook, with a list called EXERCISES."""

import pkgutil
from functools import cache
from importlib import import_module

from minilletta.course.exercise import Exercise


@cache
def all_exercises() -> dict[str, Exercise]:
    """Every exercise by id, in the order of the course."""
    names = sorted((module.name for module in pkgutil.iter_modules(__path__)), key=_course_order)
    modules = [import_module(f"{__name__}.{name}") for name in names]
    return {e.id: e for module in modules for e in getattr(module, "EXERCISES", [])}


def _course_order(name: str) -> tuple[bool, str]:
    return not name.startswith("v"), name
