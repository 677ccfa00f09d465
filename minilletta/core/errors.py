"""The errors that minilletta raises on purpose. Each message is written to be shown as it is."""

from pydantic import ValidationError


class MinillettaError(Exception):
    """Something that the user can understand and put right."""


class ToolError(MinillettaError):
    """A tool could not do what was asked. The model is told why, and may try again."""


class ModelError(MinillettaError):
    """The model gave no usable reply."""


class ContextOverflow(ModelError):
    """The request was larger than the model's context window."""


def explain(error: ValidationError) -> str:
    """Pydantic's report as one line."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")
        for problem in error.errors()
    )
