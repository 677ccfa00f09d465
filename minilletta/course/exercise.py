"""What an exercise is, and the tools with which its check judges an answer."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

Function = Callable[..., Any]


@dataclass(frozen=True)
class Exercise:
    id: str
    lab: str  # the version that it belongs to, such as "v0.2"
    title: str
    answer: str  # the name of the function or class that the learner defines
    check: Callable[[Any], None]  # given the answer; raises Mistake if it is wrong
    hints: tuple[str, ...]  # the gentlest first
    off_limits: tuple[Function, ...] = ()  # the package's own versions of what it asks for
    is_replaceable: bool = False  # whether the answer can be passed in `use=[...]`
    solution: str = ""  # an instructor's worked answer to show; the course's are in solutions/
    course_version: Function | None = None  # of a task in a lab: it runs until the answer passes

    @property
    def folder(self) -> str:
        """Where its notebook is, in a learner's course."""
        return "labs" if self.course_version else "exercises"


def task(
    lab: str,
    course_version: Function,
    title: str,
    check: Callable[[Any], None],
    hints: tuple[str, ...],
    is_replaceable: bool = False,
) -> Exercise:
    """The exercise of a lab's "your turn" cell, which asks for `course_version` by its name."""
    name = course_version.__name__
    plain = Exercise(f"{lab}-{name}", lab, title, name, check, hints, (course_version,))
    return replace(plain, is_replaceable=is_replaceable, course_version=course_version)


class Hinted(NamedTuple):
    check: Callable[[Any], None]
    hints: tuple[str, ...]


def hints(*texts: str) -> Callable[[Callable[[Any], None]], Hinted]:
    """Put an exercise's hints above its check, the gentlest first."""
    return lambda check: Hinted(check, texts)


class Sheet(list[Exercise]):
    """One notebook's exercises, in order. `add` and `task` each decorate a check with `@hints`."""

    def __init__(self, lab: str) -> None:
        self.lab = lab

    def add(
        self, id: str, title: str, *, answer: str = "", replaces: Function | None = None
    ) -> Callable[[Hinted], None]:
        """It asks for `answer`, or for a better version of the package's function `replaces`."""
        name, off_limits = (replaces.__name__, (replaces,)) if replaces else (answer, ())
        return lambda hinted: self.append(
            Exercise(id, self.lab, title, name, *hinted, off_limits, bool(replaces))
        )

    def task(
        self, course_version: Function, title: str, is_replaceable: bool = False
    ) -> Callable[[Hinted], None]:
        return lambda hinted: self.append(
            task(self.lab, course_version, title, *hinted, is_replaceable)
        )


class Mistake(BaseException):
    """A wrong answer, explained. It is no Exception, so the agent under test cannot absorb it."""

    def __init__(
        self, advice: str, *, given: str = "", expected: str = "", actual: str = ""
    ) -> None:
        super().__init__(advice)
        self.advice, self.given, self.expected, self.actual = advice, given, expected, actual


class Attempt:
    """One call of the learner's function, and what came of it.

    `given` describes the input to the learner; by default it is the call as they would type it.
    An exception counts as a mistake unless its class is in `may_raise`, when it is the `value`.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *args: Any,
        given: str = "",
        may_raise: tuple[type[Exception], ...] = (),
    ) -> None:
        self.given = given or f"{function.__name__}({', '.join(map(_brief, args))})"
        try:
            self.value = function(*(copy.copy(a) if type(a) in (list, dict) else a for a in args))
        except NotImplementedError:
            raise
        except may_raise as error:
            self.value = error
        except Exception as error:
            raise self.mistake(
                "Your code raised an exception.", "no exception", repr(error)
            ) from error
        else:
            advice = "Your function returned an error. That is not a result, and it raises nothing."
            self.require(
                not isinstance(self.value, may_raise), advice, "a result, or a raised error"
            )

    def mistake(self, advice: str, expected: str, actual: str | None = None) -> Mistake:
        actual = repr(self.value) if actual is None else actual
        return Mistake(advice, given=self.given, expected=expected, actual=actual)

    def require(self, holds: object, advice: str, expected: str, actual: str | None = None) -> None:
        """Fail with `advice` unless `holds`. For contracts that many different values satisfy."""
        if not holds:
            raise self.mistake(advice, expected, actual)

    def returns(self, kind: type, expected: str) -> Any:
        """The value, once it is known to be a `kind`, so that a check can safely look inside."""
        advice = f"The result should be of type {kind.__name__}, not {type(self.value).__name__}."
        if self.value is None:
            advice = "Your function returned None. Does every path end in a `return`?"
        self.require(isinstance(self.value, kind), advice, expected)
        return self.value

    def equals(self, expected: object, advice: str, *known_slips: tuple[object, str]) -> None:
        """Fail unless the value is `expected`. A value in `known_slips` gets its own advice."""
        if self.value == expected:
            return
        specific = next((text for wrong, text in known_slips if self.value == wrong), None)
        if specific is None and self.value is None:
            specific = f"Your function returned None. {advice}"
        if specific is None and isinstance(expected, tuple):
            specific = _about_tuple(self.value, expected, advice)
        raise self.mistake(specific or advice, repr(expected))


def _about_tuple(value: object, expected: tuple[object, ...], advice: str) -> str:
    """Tell a wrong kind of result from a wrong value inside it."""
    if not isinstance(value, tuple) or len(value) != len(expected):
        return f"Return a tuple of {len(expected)} values. {advice}"
    wrong = [n for n, wanted in enumerate(expected) if value[n] != wanted]
    if len(expected) != 2 or len(wrong) != 1:
        return advice
    return f"Only the {('first', 'second')[wrong[0]]} value is wrong. {advice}"


def _brief(value: object) -> str:
    return getattr(value, "__name__", None) or repr(value)
