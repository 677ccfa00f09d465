"""`@your_turn` on two made-up tasks: in a notebook, and when the saved lab is checked."""

import _thread
import threading

import pytest

from minilletta.core.errors import MinillettaError
from minilletta.course import asking, hint, solution, your_turn
from minilletta.course.exercise import Attempt, Mistake, task
from minilletta.course.grading.catalogue import Catalogue
from minilletta.course.grading.program import Program
from minilletta.course.grading.report import check_path
from tests.submissions import GRADE, NAME, RIGHT, code, rows_of, save, submission


def double(n):
    """Twice `n`."""
    return n + n


def fourfold(n):
    return 4 * n


def giving(expected):
    return lambda answer: Attempt(answer, 3).equals(expected, "Multiply.")


EXERCISES = [task("v0.2", f, "Times", giving(f(3)), ("Use `*`.",)) for f in (double, fourfold)]
DOUBLE, FOURFOLD = EXERCISES
IMPORT = "from minilletta.course import your_turn"


@pytest.fixture(autouse=True)
def tasks(monkeypatch):
    monkeypatch.setattr(asking, "all_tasks", lambda: {each.answer: each for each in EXERCISES})
    monkeypatch.setattr(asking, "task_called", asking.all_tasks().get)


def cell(body, name="double", how=""):
    return f'@your_turn{how}\ndef {name}(n):\n    """Doc."""\n    {body}'


@pytest.mark.parametrize(
    ("source", "card", "is_theirs"),
    [
        (cell("return 2 * n"), "✓ passed", True),
        (cell("return n and 2 + double(n - 1)"), "✓ passed", True),
        (cell("...  # Your code here."), "return n + n", False),
        (cell("pass"), "○ untried", False),
        (cell("raise NotImplementedError", how="(anyway=True)"), "○ untried", False),
        (cell("2 * n"), "returned None", False),
        (cell("return n"), "expected | 6", False),
        (cell("return n", how="(anyway=True)"), "✗ failed", True),
        (cell("return theirs(n)"), "package's own", False),
        (cell("Thread(target=interrupt).start()\n    while True: pass"), "interrupted", False),
    ],
    ids=range(10),
)
def test_the_card_says_whose_function_the_lab_runs(source, card, is_theirs, monkeypatch):
    monkeypatch.setattr("IPython.display.display", (shown := []).append)
    names = {"your_turn": your_turn, "theirs": double}
    exec(source, names := names | {"Thread": threading.Thread, "interrupt": _thread.interrupt_main})
    assert card in repr(shown[0])
    assert (names["double"] is not double) == is_theirs == ("with your" in repr(shown[0]))


def test_an_error_that_is_returned_has_not_been_raised():
    assert isinstance(Attempt(int, "x", may_raise=(ValueError,)).value, ValueError)
    with pytest.raises(Mistake, match="returned an error"):
        Attempt(ValueError, "x", may_raise=(ValueError,))


def test_the_last_hint_of_a_task_offers_its_answer_with_nothing_to_import():
    assert "n + n" in hint(double).html.partition("<details")[2]


def test_a_task_is_known_by_its_name():
    assert "Use" in repr(hint("double")) and "n + n" in repr(solution("double"))
    with pytest.raises(MinillettaError, match="Try: double"):
        exec(cell("...", "doubel"), {"your_turn": your_turn})


@pytest.mark.parametrize(
    ("cells", "status"),
    [
        ([cell("...")], "untried"),
        ([cell("return n")], "failed"),
        ([cell("return n", how="(anyway=True)")], "failed"),
        ([cell("return (")], "failed"),
        (["def double(n): return 2 * n"], "untried"),
        ([cell("..."), "def double(n): return 2 * n"], "untried"),
        ([cell("return 2 * n"), cell("return n", how="(anyway=True)"), cell("...")], "passed"),
        (["K = [2]", "K.clear()", "shown = 1 / 0", cell("return K[0] * n"), "K = []"], "passed"),
    ],
    ids=range(8),
)
def test_a_saved_task_is_judged_without_the_labs_demonstrations(cells, status):
    assert Program([IMPORT, *cells]).judge(DOUBLE).status == status


@pytest.mark.parametrize("earlier", ["...", "return n"])
def test_an_earlier_task_that_has_not_passed_is_the_courses(earlier):
    later = cell("return double(double(n))", "fourfold")
    assert Program([IMPORT, cell(earlier), later]).judge(FOURFOLD).status == "passed"


def test_a_renamed_lab_says_which_task_has_lost_its_decorator(tmp_path):
    cells = [IMPORT, cell("...", "run_turn"), "def path_inside(folder, name): return folder"]
    save({"cells": list(map(code, cells))}, tmp_path / "ada_1_2_homework.ipynb")
    advice = {r.exercise.id: r.advice for r in check_path(tmp_path, Catalogue()).results}
    assert "under `@your_turn`" in advice["v0.1-path_inside"]
    assert "no notebook for exercises/v0.1" in advice["give-up"]


def test_check_and_grade_count_a_lab_beside_its_exercises(run, tmp_path):
    private = tmp_path / "private.py"
    private.write_text(
        "from minilletta.course.exercise import Attempt, Mistake, task\n"
        "def double(n): return n + n\n"
        "EXERCISES = [task('v0.2', double, '', lambda f: Attempt(f, 3).equals(6, ''), ())]"
    )
    lab, homework = (
        {"cells": [code(IMPORT), code(cell("return 2 * n"))]},
        submission(RIGHT, solved=0),
    )
    save(lab, tmp_path / "class/ada/labs" / NAME)
    save(homework, tmp_path / "class/ada/exercises" / NAME)
    report = check_path(tmp_path / "class/ada", Catalogue(private, ["v0.2"]))
    passed = {result.exercise.id for result in report.results if result.status == "passed"}
    assert passed == {"v0.2-double", "cache-breaker"}

    save(homework, tmp_path / "class" / f"bo_7_501_{NAME}")
    save(lab, tmp_path / "class" / f"bo_7_502_{NAME}")
    run(*GRADE, "class", "--csv", "m.csv", "--lab", "v0.2", "--exercises", private, cwd=tmp_path)
    rows = rows_of(tmp_path / "m.csv").values()
    assert [(row["passed"], row["notes"]) for row in rows] == [("2", "")] * 2
