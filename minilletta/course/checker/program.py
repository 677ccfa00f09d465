"""One answer as a saved notebook defines it: its cell, and the statements that the cell needs.

Nothing else is run, so neither another answer nor a learner's experiment can spoil it.
"""

import ast
import codeop
import linecache
import re
from collections.abc import Sequence
from itertools import count
from typing import Any

from minilletta.course.checker.statements import FILENAME, Statement, statements_in
from minilletta.course.checking import NOT_STARTED, Result, ended_in, judge
from minilletta.course.exercise import Exercise

CHECK_CALL = re.compile(
    r"""^[ \t]*(?:display\()?check\(\s*["']([\w.-]+)["']\s*,\s*(?:(\w+)\s*,?\s*\))?""", re.MULTILINE
)

_runs = count()


class Program:
    """The code of a notebook: a string for each cell, empty for prose."""

    def __init__(self, cells: Sequence[str]) -> None:
        self.statements = [s for n, code in enumerate(cells) for s in statements_in(n, code)]
        bound = {name for statement in self.statements for name in statement.binds}
        self.checks: dict[str, tuple[int, str]] = {}  # by id: its cell, and the name it passes
        for n, code in enumerate(cells):
            for id, name in CHECK_CALL.findall(code):
                if name in bound or id not in self.checks:  # a later, mistyped call is no answer
                    self.checks[id] = (n, name)

    def answer_name(self, exercise: Exercise) -> str:
        """What the notebook passes to `check`, since a learner may have renamed it."""
        return self.checks.get(exercise.id, (0, ""))[1] or exercise.answer

    def answer_cell(self, exercise: Exercise) -> list[Statement]:
        """The last cell that defines the answer or, failing that, the one above its check."""
        name = self.answer_name(exercise)
        above_check = self.checks.get(exercise.id, (0, ""))[0] - 1
        cell = max((s.cell for s in self.statements if name in s.binds), default=above_check)
        return [statement for statement in self.statements if statement.cell == cell]

    def untouched(self, exercise: Exercise) -> Result | None:
        """The verdict if there is plainly nothing to run."""
        cell = self.answer_cell(exercise)
        if not cell:
            return self._missing(exercise)
        is_stub = len(cell) == 1 and _is_stub(cell[0].node)
        return Result(exercise, "untried", NOT_STARTED) if is_stub else None

    def needed_by(self, exercise: Exercise) -> list[Statement]:
        """The answer cell and all that it relies on, in the notebook's order."""
        cell = self.answer_cell(exercise)
        end = max([self.checks.get(exercise.id, (0, ""))[0], *(s.cell for s in cell)])
        # Below the check, a name that is already bound belongs to some later exercise.
        settled = {name for s in self.statements if s.cell <= end for name in s.binds}
        changes = {
            s: self._changed_by(s) - (settled if s.cell > end else set()) for s in self.statements
        }
        needed = {*cell, *(s for s in self.statements if s.affects_everything)}
        while True:
            names = {name for statement in needed for name in statement.reads}
            more = {s for s in self.statements if s not in needed and changes[s] & names}
            if not more:
                return [statement for statement in self.statements if statement in needed]
            needed |= more

    def _changed_by(self, statement: Statement) -> set[str]:
        """Defining a function changes nothing but its name; calling it does what its body says."""
        node = statement.node
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            changed, called = set(), {ast.unparse(d).partition("(")[0] for d in node.decorator_list}
        else:
            changed, called = set(statement.alters), statement.calls
        for other in self.statements if called else []:
            if other.is_definition and other.binds & called:
                changed |= other.alters
        return statement.binds | changed

    def load(self, exercise: Exercise) -> tuple[Any, Result | None]:
        """The answer, or None if it could not be defined; and the first error, if there was one."""
        names: dict[str, Any] = {"__name__": "__main__", **IPYTHON_NAMES}
        compiler, cell, trouble = codeop.Compile(), self.answer_cell(exercise), None
        name = self.answer_name(exercise)
        for statement in self.needed_by(exercise):
            try:
                _run(statement, names, compiler)
            except (Exception, SystemExit) as error:
                whose = "your answer's cell" if statement in cell else "a cell that it relies on"
                trouble = trouble or ended_in(error, exercise, f"Running {whose}")
                # A trial beside the answer may fail here for want of names from a demonstration.
                if statement in cell and name in statement.binds:
                    return None, trouble
        if name not in names:
            return None, trouble or self._missing(exercise)
        if not callable(answer := names[name]):
            advice = f"`{name}` should be a function or a class, not a {type(answer).__name__}."
            return None, Result(exercise, "failed", advice)
        return answer, trouble

    def judge(self, exercise: Exercise) -> Result:
        if untouched := self.untouched(exercise):
            return untouched
        answer, trouble = self.load(exercise)
        if answer is None and trouble:
            return trouble
        result = judge(exercise, answer)
        # An exception in the answer is most likely due to the cell that failed before it.
        return trouble if trouble and trouble.status == "failed" and result.line else result

    def _missing(self, exercise: Exercise) -> Result:
        advice = f"No cell of the saved notebook defines `{self.answer_name(exercise)}`."
        return Result(exercise, "untried", advice)


def _run(statement: Statement, names: dict[str, Any], compiler: codeop.Compile) -> None:
    if isinstance(statement.node, Exception):
        raise statement.node
    filename = f"{FILENAME} {next(_runs)}"
    lines = [f"{line}\n" for line in statement.source.split("\n")]
    linecache.cache[filename] = (len(statement.source), None, lines, filename)  # for tracebacks
    module: Any = ast.Module([statement.node], type_ignores=[])
    exec(compiler(module, filename, "exec"), names)


def _is_stub(node: ast.AST | Exception) -> bool:
    if not isinstance(node, ast.FunctionDef | ast.ClassDef):
        return isinstance(node, ast.Raise) and ast.unparse(node) == "raise NotImplementedError"
    body = node.body[1:] if ast.get_docstring(node) else node.body
    return bool(body) and all(map(_is_stub, body))


class _Shell:
    """Stands in for IPython, so that magics and `!` lines do nothing."""

    def __getattr__(self, name: str) -> Any:
        return _nothing


def _nothing(*args: object, **kwargs: object) -> None:
    return None


IPYTHON_NAMES = {"display": _nothing, "get_ipython": _Shell}
