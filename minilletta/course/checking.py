"""Judging an answer, and the calls with which a learner asks for a verdict or for help."""

import json
import re
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from types import FrameType
from typing import Any, Literal

from minilletta.core.errors import MinillettaError
from minilletta.course.checks import all_exercises
from minilletta.course.exercise import Exercise, Mistake
from minilletta.course.views import Tone, View, card, note, stack, table, text

Status = Literal["passed", "failed", "untried"]

LOOKS: dict[Status, tuple[str, Tone]] = {
    "passed": ("✓", "green"),
    "failed": ("✗", "red"),
    "untried": ("○", "grey"),
}
BORROWED = "That is the package's own {}, or calls it. Write your own: it is the point of this one."


@dataclass(frozen=True)
class Result:
    exercise: Exercise
    status: Status
    advice: str = ""
    given: str = ""
    expected: str = ""
    actual: str = ""

    @property
    def evidence(self) -> list[tuple[str, str]]:
        rows = [("input", self.given), ("expected", self.expected), ("actual", self.actual)]
        return [row for row in rows if row[1]]


def judge(exercise: Exercise, answer: Any) -> Result:
    try:
        exercise.check(_guarded(exercise, answer))
    except NotImplementedError:
        return Result(exercise, "untried", "Replace `raise NotImplementedError` with your code.")
    except Mistake as mistake:
        evidence = mistake.given, mistake.expected, mistake.actual
        return Result(exercise, "failed", mistake.advice, *evidence)
    except (Exception, SystemExit) as error:
        return Result(exercise, "failed", f"Checking your answer ended in {error!r}.")
    return Result(exercise, "passed")


def _guarded(exercise: Exercise, answer: Any) -> Any:
    """`answer`, made to fail if it runs one of the functions that it is meant to replace."""
    if isinstance(answer, type):
        return answer
    off_limits = {function.__code__ for function in exercise.off_limits}

    def watch(frame: FrameType, event: str, argument: object) -> None:
        if frame.f_code in off_limits:
            raise Mistake(BORROWED.format(frame.f_code.co_name))

    @wraps(answer)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        previous = sys.getprofile()
        sys.setprofile(watch if off_limits else previous)
        try:
            return answer(*args, **kwargs)
        finally:
            sys.setprofile(previous)

    guarded.__name__ = exercise.answer
    return guarded


def find_exercise(id: str) -> Exercise:
    if id not in all_exercises():
        raise MinillettaError(f"There is no exercise {id!r}. Try: {', '.join(all_exercises())}.")
    return all_exercises()[id]


_latest: dict[str, Status] = {}
_hints_shown: Counter[str] = Counter()


def check(id: str, answer: Callable[..., Any]) -> View:
    """Try an answer on fresh examples."""
    result = judge(find_exercise(id), answer)
    _latest[id] = result.status
    mark, tone = LOOKS[result.status]
    body: list[object] = [result.advice] if result.advice else []
    if result.evidence:
        body.append(table([], [(name, text(value)) for name, value in result.evidence]))
    if result.status != "passed":
        body.append(note(f'For a nudge, run hint("{id}") in a new cell.'))
    return card(f"{mark} {result.status}: {result.exercise.title}", *body, tone=tone)


def solved(id: str) -> bool:
    """Whether an exercise passed its latest check. It guards the cells that run an answer."""
    if _latest.get(id) != "passed":
        print(f"This cell runs your answer once check({id!r}, ...) has passed.")
    return _latest.get(id) == "passed"


def hint(id: str) -> View:
    """One more hint each time it is called."""
    hints = find_exercise(id).hints
    _hints_shown[id] += 1
    shown = enumerate(hints[: _hints_shown[id]], start=1)
    return stack(*(card(f"hint {n} of {len(hints)}", hint, tone="blue") for n, hint in shown))


def solution(id: str) -> View:
    """The worked answer."""
    exercise = find_exercise(id)
    [path] = (Path(__file__).parents[2] / "solutions").glob(f"{exercise.lab}*.ipynb")
    cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
    sources = ["".join(c["source"]) for c in cells if "answer" in c["metadata"].get("tags", [])]
    [source] = [s for s in sources if re.search(rf"^(def|class) {exercise.answer}\b", s, re.M)]
    return card(f"solution: {exercise.title}", text(source), tone="purple")
