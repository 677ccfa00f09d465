"""The `minilletta` command. Each module here holds one group of its subcommands."""

import io
import os
import sys

import typer

from minilletta.cli import (
    chat,
    checking,
    context,
    course,
    exam,
    guardrails,
    memory,
    palace,
    search,
    sync,
)
from minilletta.cli.common import say
from minilletta.core.errors import MinillettaError

app = typer.Typer(
    help="Build an agent that remembers, and talk to it. Start with `minilletta lab`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (course, checking, chat, context, memory, search, sync, guardrails, palace, exam):
    app.add_typer(group.commands)


def main() -> None:
    if sys.getfilesystemencoding() == "ascii":  # in which 小陆 could name no agent and no file
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Python hands over the bytes that it could not decode as surrogates, which JSON cannot hold.
    arguments = [argument.encode(errors="replace").decode() for argument in sys.argv[1:]]
    try:
        app(arguments, prog_name="minilletta")
    except (MinillettaError, OSError) as error:
        say(f"Error: {error}", err=True)
        sys.exit(1)
