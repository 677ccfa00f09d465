"""Grading a class: checking each student's work, and writing the marks and the feedback."""

import csv
import io
import re
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from minilletta.core.errors import MinillettaError
from minilletta.core.text import spelt_out
from minilletta.course.checking import Status
from minilletta.course.exercise import Exercise
from minilletta.course.grading.catalogue import Catalogue
from minilletta.course.grading.pasting import pasted
from minilletta.course.grading.plain_text import score, verdicts
from minilletta.course.grading.report import Report, check_notebooks, is_notebook
from minilletta.course.grading.roster import HandIn, gather
from minilletta.course.project.marking import mark_program
from minilletta.store.disk import write_atomically

MAY_HIDE_A_NOTEBOOK = re.compile(r"\.(?:zip|7z|rar|tar|t?gz|ipynb\.\w+)$", re.IGNORECASE)
STATUSES: tuple[Status, ...] = ("passed", "failed", "untried")


def feedback_folder(marks: Path) -> Path:
    is_work = marks.suffix.lower() in (".ipynb", ".py", ".zip")
    if is_work or (marks.exists() and not marks.is_file()):
        raise MinillettaError(f"--csv names the file to write, such as marks.csv, not {marks}.")
    return marks.with_name(f"{marks.stem}-feedback")


def make_ready(marks: Path) -> None:
    """Find out now, and not after the last student, whether the results can be written."""
    feedback = feedback_folder(marks)
    try:
        if marks.exists():
            marks.open("ab").close()  # on Windows, a spreadsheet locks the file that it shows
        feedback.mkdir(parents=True, exist_ok=True)
        for folder in (marks.parent, feedback):
            TemporaryFile(dir=folder).close()
    except OSError as error:
        raise MinillettaError(
            f"Cannot write {marks} and {feedback}: {error.strerror}. Nobody was graded. "
            "Close the file if it is open, or give --csv another path."
        ) from None


def check_student(handed_in: list[HandIn], catalogue: Catalogue, seconds: float) -> Report:
    with TemporaryDirectory(prefix="minilletta-student-", ignore_cleanup_errors=True) as scratch:
        (copy := Path(scratch, "work")).mkdir()
        work = gather(handed_in, copy)
        for path in [copy, *copy.rglob("*")]:
            path.chmod(0o755)  # a sandbox may run as another user; `scratch` keeps others out
        notebooks = list(filter(is_notebook, work.files))
        report = check_notebooks(notebooks, catalogue, seconds, attempts=work.files)
        same_as_ours = pasted(report)
        mark_program(report, work.files, catalogue, seconds)
    if not (report.notebooks or report.notes):
        report.notes.append("No notebook of the course was found outside solutions and backups.")
    wrapped = sorted(file.name for file in work.files if MAY_HIDE_A_NOTEBOOK.search(file.name))
    report.notes += [*work.notes, *(f"{name} was not opened." for name in wrapped)]
    if same_as_ours:
        report.notes.append(f"The same code as the shipped solution: {', '.join(same_as_ours)}.")
    return report


def write_feedback(folder: Path, student: str, report: Report) -> None:
    lines = [f"{student}: {score(report)}", *report.notes, ""]
    lines += [line for line, _ in verdicts(report)]
    text = spelt_out("\n".join(lines).rstrip(), keep="\n")
    name = re.sub(r'[\\/:*?"<>|]', "_", spelt_out(student))
    write_atomically(folder / f"{name}.txt", f"{text}\n".encode(errors="replace"))


def write_marks(path: Path, exercises: list[Exercise], reports: Mapping[str, Report]) -> None:
    sheet = io.StringIO()
    rows = csv.writer(sheet)
    rows.writerow(["student", *STATUSES, "total", "notes", *(_as_text(e.id) for e in exercises)])
    for student, report in reports.items():
        counts = [*map(report.count, STATUSES), len(exercises)]
        notes = _as_text(" ".join(report.notes))
        rows.writerow([_as_text(student), *counts, notes, *(r.status for r in report.results)])
    # Without the byte order mark, Excel misreads a name such as 小陆.
    data = sheet.getvalue().encode("utf-8-sig", errors="replace")
    try:
        write_atomically(path, data)
    except MinillettaError as error:  # perhaps a spreadsheet has opened it since the grading began
        write_atomically(spare := feedback_folder(path) / path.name, data)
        raise MinillettaError(f"{error} The marks are in {spare}.") from None


def _as_text(value: str) -> str:
    """A spreadsheet would take a cell that starts with one of these for a formula."""
    is_formula = value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{spelt_out(value)}" if is_formula else spelt_out(value)
