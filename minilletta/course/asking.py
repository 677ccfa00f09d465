"""The calls with which a learner asks for a verdict or for help."""

import difflib
from collections import Counter
from collections.abc import Collection
from functools import partial
from inspect import isfunction
from pathlib import Path
from typing import Any

from minilletta.core.errors import MinillettaError
from minilletta.course.checking import (
    Result,
    Status,
    has_solution,
    judge,
    line_of,
    verdict_card,
    worked_answer,
)
from minilletta.course.checks import all_tasks, class_file, known_exercises, task_called
from minilletta.course.draw.views import View, card, folded, note, prose, stack, text
from minilletta.course.exercise import Exercise, Function
from minilletta.course.folder.workspace import translator_of, usual_folder

_latest: dict[str, Status] = {}
_hints_shown: Counter[str] = Counter()


def check(id: str, answer: Function) -> View:
    """Try an answer on fresh examples."""
    return verdict_card(_tried(find_exercise(id), answer))


def your_turn(function: Function | None = None, *, anyway: bool = False) -> Any:
    """Check a function, and give the lab the course's version until it passes.

    With `anyway=True`, the lab runs a function that fails.
    """
    if function is None:
        return partial(your_turn, anyway=anyway)
    from IPython.display import display  # slow to import, and only a lab needs it

    name = getattr(function, "__name__", repr(function))
    if not (task := task_called(name)):
        raise _unknown(name, all_tasks(), "Keep the function's name. There is no task")
    if isfunction(function) and function.__qualname__ == name:
        function.__globals__[name] = function  # or it could not call itself during the check
    result = _tried(task, function)
    is_theirs = result.status == "passed" or (anyway and result.status == "failed")
    if is_theirs:
        despite = " anyway" if result.status == "failed" else ""
        ending = [prose(f"The lab goes on with your `{name}`{despite}.")]
    else:
        ending = [prose(f"The lab goes on with the course's `{name}` until yours passes.")]
    if result.status == "untried":
        ending.append(folded("Show the course's version", text(worked_answer(task))))
    display(verdict_card(result, *ending))
    return function if is_theirs else task.course_version


def _tried(exercise: Exercise, answer: Function) -> Result:
    try:
        result = judge(exercise, answer)
    except KeyboardInterrupt as interruption:
        advice = "You interrupted the check. Does your answer have a loop that never ends?"
        result = Result(exercise, "failed", advice, line=line_of(interruption))
    _latest[exercise.id] = result.status
    return result


def solved(id: str) -> bool:
    """Whether an exercise passed its latest check. It guards the cells that run an answer."""
    if _latest.get(id) != "passed":
        print(f"This cell runs your answer once check({id!r}, ...) has passed.")
    return _latest.get(id) == "passed"


def hint(id: str) -> View:
    """One more hint each time it is called."""
    id = getattr(id, "__name__", id)  # a learner may leave out the quotation marks
    exercise = find_exercise(id)
    hints, _ = exercise.hints, translator_of(usual_folder())
    _hints_shown[id] += 1
    cards = [
        card(_("hint {} of {}").format(n, len(hints)), prose(_(hint)), tone="blue")
        for n, hint in enumerate(hints[: _hints_shown[id]], start=1)
    ]
    if len(cards) < len(hints):
        return stack(*cards, note(_("Run this cell again for the next hint.")))
    ending = _("That is the last hint.") if hints else _("This exercise has no hints.")
    if exercise.course_version:  # a lab does not import `solution`
        answer = folded(_("Show a worked answer"), text(worked_answer(exercise)))
        return stack(*cards, note(ending), answer)
    if has_solution(exercise):
        ending += " " + _('For a worked answer, run solution("{}") in a new cell.').format(id)
    return stack(*cards, note(ending))


def solution(id: str) -> View:
    """The worked answer."""
    exercise = find_exercise(id)
    return card(f"solution: {exercise.title}", text(worked_answer(exercise)), tone="purple")


def find_exercise(id: str, private: Path | None = None) -> Exercise:
    """An exercise or a stage by its id, or a lab's task by the name of its function."""
    if id in all_tasks():
        return all_tasks()[id]
    known = known_exercises(private or class_file())
    if id not in known:
        from minilletta.course.project.report import stages  # slow to import

        known |= stages()
    if id not in known:
        raise _unknown(id, [*all_tasks(), *known], "There is no exercise")
    return known[id]


def _unknown(name: str, known: Collection[str], problem: str) -> MinillettaError:
    likely = difflib.get_close_matches(str(name)[:100], known) or known
    return MinillettaError(f"{problem} {name!r}. Try: {', '.join(likely)}.")
