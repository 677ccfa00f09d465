"""Every check is itself checked: against the stub, the solution, and right and wrong answers."""

import ast
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path

import nbformat
import pytest

from minilletta.course.build import tagged
from minilletta.course.checking import judge
from minilletta.course.checks import all_exercises

ROOT = Path(__file__).parents[1]
EXERCISES = list(all_exercises().values())

each_exercise = pytest.mark.parametrize(
    "exercise", EXERCISES, ids=lambda exercise: f"{exercise.lab}-{exercise.id}"
)


@cache
def notebook(folder, lab):
    [path] = (ROOT / folder).glob(f"{lab}*.ipynb")
    return nbformat.read(path, as_version=4)


def answer_cell(folder, exercise):
    starts = (f"def {exercise.answer}(", f"class {exercise.answer}")
    [cell] = [
        cell
        for cell in tagged(notebook(folder, exercise.lab), "answer")
        if any(line.startswith(starts) for line in cell.source.splitlines())
    ]
    return cell


def answer_in(folder, exercise):
    """One answer with only the set-up cells, so that no exercise depends on another."""
    names = {"__name__": "__main__"}
    for cell in [*tagged(notebook(folder, exercise.lab), "setup"), answer_cell(folder, exercise)]:
        exec(cell.source, names)
    return names[exercise.answer]


def other_answers(exercise):
    return import_module(f"tests.answers.{exercise.lab.replace('.', '_')}")


@each_exercise
def test_the_stub_is_untried(exercise):
    assert judge(exercise, answer_in("exercises", exercise)).status == "untried"


@each_exercise
def test_the_solution_passes(exercise):
    result = judge(exercise, answer_in("solutions", exercise))
    assert result.status == "passed", result


@each_exercise
def test_a_different_right_answer_passes(exercise):
    result = judge(exercise, other_answers(exercise).RIGHT[exercise.id])
    assert result.status == "passed", result


@each_exercise
def test_each_wrong_answer_gets_feedback_that_fits_it(exercise):
    wrong = other_answers(exercise).WRONG[exercise.id]
    results = [judge(exercise, answer) for answer, _ in wrong]
    for result, (_, phrase) in zip(results, wrong, strict=True):
        assert result.status == "failed", phrase
        assert phrase in result.advice
        assert result.given and result.expected and result.actual
    assert len({result.advice for result in results}) >= 3


@each_exercise
def test_an_answer_that_does_no_work_fails(exercise):
    lazy = [lambda *args, value=value, **kwargs: value for value in (None, 0, True, "", [], {})]
    for answer in [*lazy, lambda *args, **kwargs: args[0]]:
        assert judge(exercise, answer).status == "failed"


@each_exercise
def test_the_packages_own_function_is_no_answer(exercise):
    for function in exercise.off_limits:
        for answer in (function, lambda *args, function=function: function(*args)):
            assert judge(exercise, answer).status == "failed"
    assert exercise.off_limits or not exercise.is_seam


@each_exercise
def test_no_lab_cell_solves_it(exercise):
    """A lab's function of the same name is its seam, which the exercise must go beyond."""
    for function in exercise.off_limits:
        assert judge(replace(exercise, off_limits=()), function).status == "failed"


@each_exercise
def test_it_has_two_or_three_hints(exercise):
    assert 2 <= len(exercise.hints) <= 3


@each_exercise
def test_the_exercise_notebook_gives_nothing_away(exercise):
    given = notebook("exercises", exercise.lab)
    text = "\n".join(cell.source for cell in given.cells)
    worked = ast.parse(answer_cell("solutions", exercise).source)
    [definition] = [node for node in worked.body if getattr(node, "name", "") == exercise.answer]
    last_statement = ast.get_source_segment(
        answer_cell("solutions", exercise).source, definition.body[-1]
    )
    body = answer_cell("exercises", exercise).source
    assert last_statement not in body
    assert len(last_statement) < 40 or last_statement not in text
    assert all(
        cell.source not in text for cell in tagged(notebook("solutions", exercise.lab), "solution")
    )
    assert not any(cell.get("outputs") for cell in given.cells)


@pytest.mark.parametrize("path", sorted(ROOT.glob("labs/v*.ipynb")), ids=lambda path: path.stem)
def test_each_lab_has_three_exercises_and_one_replaces_a_seam(path):
    exercises = [exercise for exercise in EXERCISES if path.name.startswith(exercise.lab)]
    assert len(exercises) >= 3
    assert any(exercise.is_seam for exercise in exercises)


def test_ids_are_unique():
    modules = {import_module(exercise.check.__module__) for exercise in EXERCISES}
    listed = [e.id for module in modules for e in getattr(module, "EXERCISES", [])]
    assert sorted(listed) == sorted(set(listed))
