"""Checking a learner's notebooks: which one answers which exercise, and what came of each."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from minilletta.core.errors import MinillettaError
from minilletta.course.checking import Result, Status
from minilletta.course.exercise import Exercise
from minilletta.course.grading.catalogue import Catalogue
from minilletta.course.grading.process import judge_saved
from minilletta.course.grading.program import CHECK_CALL
from minilletta.course.grading.statements import TASK
from minilletta.course.notebooks import Cell, lab_of, read_cells, shipped_notebook

SECONDS = 20.0  # for each exercise
LAB_TAGS = {"your-turn", "source", "seam"}  # the last is in labs that release 1.0 copied
AT_ONCE = min(os.cpu_count() or 1, 8)


@dataclass
class Report:
    results: list[Result]
    notebooks: dict[str, Path] = field(default_factory=dict)  # where each id's answer was found
    notes: list[str] = field(default_factory=list)  # about files that could not be checked

    def count(self, status: Status) -> int:
        return sum(result.status == status for result in self.results)

    def by_lab(self) -> dict[str, list[Result]]:
        labs: dict[str, list[Result]] = {}
        for result in self.results:
            labs.setdefault(result.exercise.lab, []).append(result)
        return labs

    def next_step(self) -> Result | None:
        """A failure to mend or else, since a learner may start anywhere, the next one onward."""
        failed = [result for result in self.results if result.status == "failed"]
        passed = [result.exercise.lab for result in self.results if result.status == "passed"]
        labs = [result.exercise.lab for result in self.results]
        start = labs.index(passed[-1]) if passed else 0
        onward = self.results[start:] + self.results[:start]
        return next((r for r in failed + onward if r.status != "passed"), None)


class Checked(NamedTuple):
    path: Path
    results: list[Result]
    may_call_check: bool
    attempt: int  # greater for a notebook that was handed in later

    def rank(self) -> tuple[bool, int, bool, Path]:
        return not self.may_call_check, -self.attempt, not _has_own_name(self.path), self.path


def check_path(path: Path, catalogue: Catalogue, seconds: float = SECONDS) -> Report:
    """One notebook against its own exercises, or a folder against all of the catalogue."""
    if path.is_dir():
        folders = [path / name for name in ("labs", "exercises") if (path / name).is_dir()]
        notebooks = [p for folder in folders or [path] for p in folder.iterdir() if is_notebook(p)]
        return check_notebooks(notebooks, catalogue, seconds, AT_ONCE)
    if not path.is_file():
        raise MinillettaError(f"There is no notebook or folder {path}. `minilletta lab` makes one.")
    if not (results := _check_one(path, read_cells(path), catalogue, seconds)):
        raise MinillettaError(f"{path.name} holds none of the exercises.")
    return Report(results, {result.exercise.id: path for result in results})


def is_notebook(path: Path) -> bool:
    return path.suffix.lower() == ".ipynb" and not path.name.startswith(".") and path.is_file()


def check_notebooks(
    paths: Sequence[Path],
    catalogue: Catalogue,
    seconds: float,
    at_once: int = 1,
    attempts: Mapping[Path, int] | None = None,
) -> Report:
    """Of two copies of a notebook, the later attempt counts.

    Within one attempt the likelier notebook counts, except where it is untried.
    """
    exercises, report = catalogue.chosen, Report([])

    def check(path: Path) -> Checked:
        attempt = (attempts or {}).get(path, 0)
        try:
            cells = read_cells(path)
        except MinillettaError as error:
            report.notes.append(str(error))
            own = lab_of(path), "labs" if path.parent.name == "labs" else "exercises"
            failures = [Result(e, "failed", str(error)) for e in exercises if _notebook(e) == own]
            return Checked(path, failures, True, attempt)  # so that no old copy hides it
        calls_check = any(CHECK_CALL.search(c.code) or TASK.search(c.code) for c in cells)
        return Checked(path, _check_one(path, cells, catalogue, seconds), calls_check, attempt)

    with ThreadPoolExecutor(at_once) as pool:
        likeliest_first = sorted(pool.map(check, paths), key=Checked.rank)
    found: dict[str, Result] = {}
    started: dict[tuple[str, str], Checked] = {}  # the likeliest copy with any work in it
    for checked in likeliest_first:
        for result in checked.results:
            id, lab, path = result.exercise.id, result.exercise.lab, checked.path
            earlier = found.get(id)
            if result.status != "untried":
                started.setdefault(_notebook(result.exercise), checked)
            if checked.attempt < started.get(_notebook(result.exercise), checked).attempt:
                report.notes.append(f"For {lab}, a later attempt replaces {path.name}.")
            elif not earlier or (earlier.status == "untried" and result.status != "untried"):
                found[id], report.notebooks[id] = result, path
            elif result.status not in ("untried", earlier.status):
                report.notes.append(_overruled(path, report.notebooks[id], lab))
    for exercise in exercises:
        advice = f"There is no notebook for {exercise.folder}/{exercise.lab}."
        report.results.append(found.get(exercise.id, Result(exercise, "untried", advice)))
    report.notes = sorted(set(report.notes))
    return report


def _notebook(exercise: Exercise) -> tuple[str, str]:
    return exercise.lab, exercise.folder


def _overruled(ignored: Path, counted: Path, lab: str) -> str:
    common = os.path.commonpath([ignored, counted])
    names = (path.relative_to(common).as_posix() for path in (counted, ignored))
    return "Two notebooks differ on {}: {} counts, and {} does not.".format(lab, *names)


def _has_own_name(path: Path) -> bool:
    original = shipped_notebook("labs", lab_of(path)) or shipped_notebook("exercises", lab_of(path))
    return original is not None and original.name == path.name


def _check_one(path: Path, cells: list[Cell], catalogue: Catalogue, seconds: float) -> list[Result]:
    held = held_by(path, cells, catalogue.known.values())
    return judge_saved(path, cells, [e for e in catalogue.chosen if e in held], catalogue, seconds)


def held_by(path: Path, cells: list[Cell], known: Collection[Exercise]) -> list[Exercise]:
    """Known by its calls, which survive renaming; else by its name, or by what it defines."""
    code = "\n".join(cell.code for cell in cells)
    checked, asked = {id for id, _ in CHECK_CALL.findall(code)}, TASK.findall(code)
    tasks = [exercise for exercise in known if exercise.course_version]
    homework = [exercise for exercise in known if not exercise.course_version]
    tags = {tag for cell in cells for tag in cell.metadata.tags}
    # A lab has the same file name as its exercises.
    if not checked and (asked or path.parent.name == "labs" or tags & LAB_TAGS):
        labs = {task.lab for task in tasks if task.answer in asked} | {lab_of(path)}
        return [task for task in tasks if task.lab in labs]
    defined = set(re.findall(r"^(?:def|class) (\w+)", code, re.MULTILINE))
    labs = (
        {exercise.lab for exercise in homework if exercise.id in checked}
        or {exercise.lab for exercise in homework if exercise.lab == lab_of(path)}
        or {exercise.lab for exercise in homework if exercise.answer in defined}
    )
    return [t for t in tasks if t.answer in asked] + [e for e in homework if e.lab in labs]
