"""Memory with one line more or less. These only compute: the `memory` command commits."""

import re

from minilletta.core.errors import ToolError
from minilletta.core.text import CONTROL, one_line
from minilletta.layers.blocks import append_text
from minilletta.store.memory.edits import with_body_rewritten, with_file
from minilletta.store.memory.files import Files
from minilletta.store.memory.sources import fact

USUAL_FILE = "human.md"
MARKED = re.compile(r"(?:[-*+]|#+|\d+\.) ")


def as_argument(line: str) -> str:
    """A line as it is typed in a command: without its dash, and never looking like an option."""
    text = _bare(line)
    return f" {text}" if text.startswith("-") else text


def with_line(files: Files, path: str, text: str) -> Files:
    if not (text := one_line(text)):
        raise ToolError("The line is empty.")
    if path == USUAL_FILE and path not in files:
        files = with_file(files, path, "", "Facts about the user.")
    line = text if MARKED.match(text) else f"- {text}"
    return with_body_rewritten(files, path, lambda body: append_text(body, line))


def without_line(files: Files, path: str, text: str) -> Files:
    def rewrite(body: str) -> str:
        lines, key = body.split("\n"), fact(_bare(text))
        kept = [line for line in lines if not key or fact(_bare(line)) != key]
        if kept == lines:
            raise ToolError(f"{path} has no such line. Give the whole line.")
        return "\n".join(kept)

    return with_body_rewritten(files, path, rewrite)


def _bare(line: str) -> str:
    return one_line(CONTROL.sub(" ", line)).removeprefix("- ")
