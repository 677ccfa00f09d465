"""Seams: the plain functions that hold a layer's ideas, and that a learner can replace by name."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, Protocol, Self, TypeVar, cast, runtime_checkable

from minilletta.core.errors import MinillettaError

Seam = Callable[..., Any]
F = TypeVar("F", bound=Seam)

NOTE = "This came from a function passed in use=[...]:"


class Seams:
    """`seams[f]` is the replacement given for the function `f`, or else `f` itself."""

    def __init__(self, offered: Iterable[Seam] = (), use: Iterable[Seam] = ()) -> None:
        names = sorted({seam.__name__ for seam in offered})
        self._replacements: dict[str, Seam] = {}
        for function in use:
            name = getattr(function, "__name__", repr(function))
            if name not in names:
                raise MinillettaError(
                    f"There is no seam called {name!r} here. The seams are: {', '.join(names)}."
                )
            self._replacements[name] = _signed(function)

    def __getitem__(self, default: F) -> F:
        return cast(F, self._replacements.get(default.__name__, default))

    def replaced(self, default: Seam) -> bool:
        return default.__name__ in self._replacements


@runtime_checkable
class HasSeams(Protocol):
    """A model with seams of its own."""

    seams: tuple[Seam, ...]

    def using(self, seams: Seams) -> Self:
        """A copy of this model that calls the replacements in `seams`."""


def _signed(function: Seam) -> Seam:
    """Sign the exceptions of `function`, so that code which survives errors lets these through."""

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            # A seam refuses an edit or reports a model's failure by raising one of our errors.
            if not isinstance(error, MinillettaError) and not is_from_seam(error):
                error.add_note(f"{NOTE} {function.__name__}")
            raise

    return call


def is_from_seam(error: BaseException) -> bool:
    return any(note.startswith(NOTE) for note in getattr(error, "__notes__", []))
