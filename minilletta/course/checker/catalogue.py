"""The exercises to be checked: the course's own, and those in an instructor's file."""

import runpy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from minilletta.core.errors import MinillettaError
from minilletta.course.checks import all_exercises
from minilletta.course.exercise import Exercise


@dataclass(frozen=True)
class Catalogue:
    private: Path | None = None
    labs: Sequence[str] = ()  # only these, if any are named
    seams_only: bool = False

    @cached_property
    def known(self) -> dict[str, Exercise]:
        """Every exercise by id. A private one takes the place of the course's with the same id."""
        return all_exercises() | {e.id: e for e in (_read(self.private) if self.private else [])}

    @cached_property
    def chosen(self) -> list[Exercise]:
        """The exercises of the chosen labs, lab by lab."""
        labs = list(dict.fromkeys(exercise.lab for exercise in self.known.values()))
        for lab in self.labs:
            if lab not in labs:
                raise MinillettaError(f"There is no lab {lab!r}. Try: {', '.join(labs)}.")
        wanted = [e for e in self.known.values() if e.lab in (self.labs or labs)]
        wanted = [exercise for exercise in wanted if exercise.is_seam or not self.seams_only]
        return sorted(wanted, key=lambda exercise: labs.index(exercise.lab))


def _read(path: Path) -> list[Exercise]:
    try:
        exercises = runpy.run_path(str(path)).get("EXERCISES")
    except (Exception, SystemExit) as error:
        raise MinillettaError(f"Cannot load {path}: {type(error).__name__}: {error}") from None
    if not isinstance(exercises, list) or not all(isinstance(e, Exercise) for e in exercises):
        raise MinillettaError(f"{path} should define EXERCISES, a list of Exercise objects.")
    if len({exercise.id for exercise in exercises}) < len(exercises):
        raise MinillettaError(f"Two exercises in {path} have the same id.")
    return exercises
