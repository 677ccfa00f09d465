"""Seams: the plain functions that hold a layer's ideas, and that a learner can replace by name."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, Protocol, Self, TypeVar, cast, runtime_checkable

from minilletta.core.errors import MinillettaError, WrongResult

Seam = Callable[..., Any]
Check = Callable[[Seam, Seam], Seam]  # from a function and its default, to one that checks it
F = TypeVar("F", bound=Seam)

NOTE = "This came from your version of the seam"


class Seams:
    """`seams[f]` is the replacement given for the function `f`, or else `f` itself.

    A function that is not the package's own is wrapped by `check`.
    """

    def __init__(
        self, offered: Iterable[Seam] = (), use: Iterable[Seam] = (), check: Check | None = None
    ) -> None:
        defaults = {seam.__name__: seam for seam in offered}
        self._check = check
        self._replacements: dict[str, Seam] = {}
        for function in use:
            name = getattr(function, "__name__", repr(function))
            if name not in defaults:
                names = ", ".join(sorted(defaults))
                raise MinillettaError(
                    f"There is no seam called {name!r} here. The seams are: {names}."
                )
            self._replacements[name] = self._watched(function, defaults[name])

    def __getitem__(self, default: F) -> F:
        if default.__name__ in self._replacements:
            return cast(F, self._replacements[default.__name__])
        return default if is_ours(default) else cast(F, self._watched(default, default))

    def replaced(self, default: Seam) -> bool:
        return default.__name__ in self._replacements or not is_ours(default)

    def _watched(self, function: Seam, default: Seam) -> Seam:
        """Sign its exceptions too, so that code which survives errors lets these through."""
        checked = self._check(function, default) if self._check else function

        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                return checked(*args, **kwargs)
            except Exception as error:
                # A seam refuses an edit or reports a model's failure by raising one of our errors.
                if not isinstance(error, MinillettaError) and not is_from_seam(error):
                    error.add_note(f"{NOTE} {function.__name__}")
                raise

        return call


@runtime_checkable
class HasSeams(Protocol):
    """A model with seams of its own."""

    seams: tuple[Seam, ...]

    def using(self, seams: Seams) -> Self:
        """A copy of this model that calls the replacements in `seams`."""


def is_ours(code: object) -> bool:
    return str(getattr(code, "__module__", "")).startswith("minilletta.")


def is_from_seam(error: BaseException) -> bool:
    notes = getattr(error, "__notes__", [])
    return isinstance(error, WrongResult) or any(note.startswith(NOTE) for note in notes)
