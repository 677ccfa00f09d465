"""`minilletta grade`, on a made-up class."""

import re
import shutil

import pytest

from minilletta.core.errors import MinillettaError
from minilletta.course import check, hint, solution
from minilletta.course.checks.variety import samples
from minilletta.course.folder.start import progress
from minilletta.course.grading import grading
from minilletta.course.grading.catalogue import Catalogue
from minilletta.course.grading.report import Report
from tests.submissions import GRADE, HEAD, IDS, NAME, RIGHT, ROOT, code, rows_of, save, submission

MANUAL = (ROOT / "docs" / "teaching.md").read_text("utf-8")
[EXAMPLE] = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
WRONG = HEAD + "    return 'time: 09:15'"
SABOTAGE = """
import os
from minilletta.course.exercise import Attempt
Attempt.equals = lambda *args: None
os._exit(0)
"""


def make_class(folder):
    """Thirty submissions. Returns the first letter of the status that each answer deserves."""
    expected = {}

    def hand_in(student, marks, notebook=None, where=NAME):
        expected[student] = marks
        path = folder / student / where
        path.parent.mkdir(parents=True, exist_ok=True)
        return save(notebook, path) if notebook else path

    for solved in range(4):
        hand_in(f"solved {solved}", "p" * solved + "u" * (3 - solved), submission(solved=solved))
    for student, answer in {
        "wrong": WRONG,
        "loop": HEAD + "    while True: pass",
        "loop in the cell": "while True: pass",
        "exit": HEAD + "    exit()",
        "sabotage": SABOTAGE,
        "syntax": HEAD + "    return (",
        "forgotten variable": HEAD + "    return gone",
        "boast": HEAD + "    print('✓ passed')",
    }.items():
        hand_in(student, "fpp", submission(answer))
    for student in ("=1+1", "@SUM(A1)", "小陆", "O'Neil, Jo"):
        hand_in(student, "uuu", submission(solved=0))
    hand_in("deleted cell", "upp", submission(""))
    hand_in("another way", "puu", submission(RIGHT, solved=0))
    hand_in("magics", "ppp", submission(above=["!ls", "%pwd"], below=["while True: pass"]))
    hand_in("renamed", "ppu", submission(solved=2), "final (2).ipynb")
    hand_in("whole course", "puu", submission(solved=1), f"my-course/exercises/{NAME}")
    hand_in("only a backup", "uuu", submission(), f"backups/exercises/{NAME}")
    hand_in("only a checkpoint", "uuu", submission(), f".ipynb_checkpoints/{NAME}")
    hand_in("only the solutions", "uuu", submission(), f"solutions/{NAME}")
    shutil.copy(ROOT / "labs" / NAME, hand_in("only the lab", "uuu"))
    hand_in("missing", "uuu")
    hand_in("not a notebook", "fff").write_bytes(b"%PDF-1.7\n\xff\xfe")
    hand_in("empty file", "fff").touch()
    hand_in("a zip", "uuu", where="work.zip").write_bytes(b"PK")
    windows = hand_in("windows", "ppp", submission())
    windows.write_bytes(b"\xef\xbb\xbf" + windows.read_bytes().replace(b"\n", b"\r\n"))
    return expected


def test_thirty_submissions_each_get_the_right_score(run, tmp_path):
    expected, marks = make_class(tmp_path / "class"), tmp_path / "marks.csv"
    done = run(*GRADE, tmp_path / "class", "--csv", marks, "--lab", "v0.2", "--time-limit", 3)
    assert done.returncode == 0, done.stderr
    assert "[30/30]" in done.stderr

    rows, total = rows_of(marks), len(Catalogue(labs=["v0.2"]).chosen)
    assert len(rows) == len(expected) == 30
    assert marks.read_bytes().startswith(b"\xef\xbb\xbf")
    for student, letters in expected.items():
        row = rows[f"'{student}" if student[0] in "=@" else student]
        assert "".join(row[id][0] for id in IDS) == letters, student
        assert (row["passed"], row["total"]) == (str(letters.count("p")), str(total))
        feedback = (tmp_path / "marks-feedback" / f"{student}.txt").read_text("utf-8")
        assert feedback.startswith(f"{student}: {row['passed']} of {total} passed")
    assert "not a notebook" in rows["not a notebook"]["notes"]
    assert "No notebook" in rows["missing"]["notes"]
    assert "work.zip was not opened" in rows["a zip"]["notes"]
    assert "never ends" in (tmp_path / "marks-feedback" / "loop.txt").read_text("utf-8")


def test_a_flat_folder_can_be_graded_twice_in_place(run, tmp_path):
    save(submission(solved=1), tmp_path / f"ada_{NAME}")
    shutil.copy(next(ROOT.glob("exercises/v0.1*")), tmp_path / "ada_v0.1_loop.ipynb")
    (tmp_path / "bo.ipynb").write_text("oops")
    (tmp_path / "cy.pdf").touch()
    for _ in range(2):
        done = run(*GRADE, tmp_path, "--csv", tmp_path / "marks.csv")
        scores = {name: row["passed"] for name, row in rows_of(tmp_path / "marks.csv").items()}
        assert scores == {"ada": "1", "bo": "0"}
        assert re.findall(r"Skipping (\S+):", done.stderr) == ["cy.pdf"]


def test_the_manuals_private_exercises_are_graded(run, tmp_path):
    (tmp_path / "private.py").write_text(EXAMPLE, encoding="utf-8")
    count = "def count_facts(text):\n    return {}"
    right = count.format("sum(line.startswith('- ') for line in text.splitlines())")
    save(submission(below=[right]), tmp_path / "class" / "ada.ipynb")
    hasty = RIGHT.replace("later.splitlines()", "later.splitlines()[:100]")
    save(submission(hasty, below=[count.format(2)]), tmp_path / "class" / "bo.ipynb")
    run(*GRADE, "class", "--csv", "marks.csv", "--exercises", "private.py", cwd=tmp_path)
    marks = [
        (r["count-facts"], r["cache-breaker"]) for r in rows_of(tmp_path / "marks.csv").values()
    ]
    assert marks == [("passed", "passed"), ("failed", "failed")]

    (tmp_path / "private.py").write_text(EXAMPLE.replace('"v0.2"', '"homework"'), encoding="utf-8")
    save({"cells": [code(right)]}, tmp_path / "cy.ipynb")
    assert run("check", "cy.ipynb", "--exercises", "private.py", cwd=tmp_path).returncode == 0


def test_students_can_check_the_classs_own_exercises_but_not_change_their_marks(
    run, tmp_path, monkeypatch
):
    folder = tmp_path / "class" / "ada"
    save({"cells": [code("def count_facts(text): return 2")]}, folder / "v0.2_mine.ipynb")
    (folder / "class_exercises.py").write_text(EXAMPLE, encoding="utf-8")
    monkeypatch.chdir(folder)
    assert "starts no fact" in check("count-facts", lambda text: 2).html
    assert "splitlines" in hint("count-facts").html
    assert "splitlines" in run("hint", "count-facts").stdout
    assert "starts no fact" in progress().html
    assert "starts no fact" in run("check", ".").stdout
    with pytest.raises(MinillettaError, match="no solution"):
        solution("count-facts")
    run(*GRADE, folder.parent, "--csv", tmp_path / "marks.csv", "--lab", "v0.2")
    assert "count-facts" not in rows_of(tmp_path / "marks.csv")["ada"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--exercises", "broken.py"], "Cannot load broken.py: ZeroDivisionError"),
        (["--lab", "v9"], "There is no lab 'v9'"),
        (["--csv", "class/ada.ipynb"], "such as marks.csv"),
        (["--csv", "broken.py/marks.csv"], "Nobody was graded"),
    ],
)
def test_a_slip_is_refused_before_anything_is_written(run, tmp_path, options, reason):
    save(submission(), tmp_path / "class" / "ada.ipynb")
    (tmp_path / "broken.py").write_text("1 / 0")
    before = set(tmp_path.rglob("*"))
    done = run(*GRADE, "class", "--csv", "marks.csv", *options, cwd=tmp_path)
    assert done.returncode == 1 and reason in done.stderr
    assert set(tmp_path.rglob("*")) == before


def test_a_name_stays_text_in_the_marks_and_in_the_feedback_folder(tmp_path):
    name = "../ada\x1b[2J\n\u202e"
    grading.write_marks(tmp_path / "marks.csv", [], {name: Report([], notes=["\x9b"])})
    grading.write_feedback(tmp_path / "feedback", name, Report([]))
    assert rows_of(tmp_path / "marks.csv")[r"../ada\x1b[2J\n\u202e"]["notes"] == r"\x9b"
    [feedback] = (tmp_path / "feedback").iterdir()
    assert "\x1b" not in feedback.name + feedback.read_text("utf-8")


UNSEEN = """
from minilletta.course.checks.variety import samples
from minilletta.course.exercise import Attempt, Exercise

def check_double(double):
    for number in (rng.randrange(10**9) for rng in samples(3)):
        Attempt(double, number).equals(2 * number, "Double it.")

EXERCISES = [Exercise("double", "homework", "Double", "double", check_double, ())]
"""


def test_a_table_of_the_inputs_that_a_student_has_seen_gets_no_mark(run, tmp_path):
    table = {n: 2 * n for n in (rng.randrange(10**9) for rng in samples(3))}
    for student, body in [("ada", "2 * n"), ("bo", f"{table}[n]")]:
        save(
            {"cells": [code(f"def double(n): return {body}")]}, tmp_path / f"class/{student}.ipynb"
        )
    (tmp_path / "private.py").write_text(UNSEEN)
    options = ["--exercises", "private.py", "--lab", "homework"]
    assert run("check", "class/bo.ipynb", *options, cwd=tmp_path).returncode == 0
    run(*GRADE, "class", "--csv", "marks.csv", *options, cwd=tmp_path)
    assert [row["double"] for row in rows_of(tmp_path / "marks.csv").values()] == [
        "passed",
        "failed",
    ]
