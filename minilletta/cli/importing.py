"""Bringing a chat history in from another program."""

from collections import Counter
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from minilletta.agent import DEFAULT_AGENT, Agent
from minilletta.cli.common import AgentId, say
from minilletta.cli.progress import progress
from minilletta.core.text import count, one_line, printable, shortened

commands = typer.Typer()

LINE_CHARACTERS = 400


@commands.command("import")
def import_(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="A zip, a folder, JSON or JSONL.")
    ],
    agent_id: AgentId = DEFAULT_AGENT,
) -> None:
    """Add a chat history to an agent's logs.

    It reads a ChatGPT or Claude export, transcripts of Claude Code or Codex,
    or a list of {role, content}.
    Nothing is sent to a model. Running it again adds only what is new.
    """
    from minilletta.importing.exports import histories
    from minilletta.importing.files import parts_of, records_in
    from minilletta.importing.history import Report
    from minilletta.importing.saving import Saver

    saver = cache(lambda: Saver(Agent(agent_id=agent_id)))  # a wrong file creates no agent
    report, added = Report(), Counter[str]()
    with ExitStack() as closing, progress() as show:
        parts = parts_of([file.expanduser() for file in files], report, closing)
        size = max(1, sum(part.size for part in parts))
        for part in parts:
            in_this_file: dict[str, bool] = {}
            for history in histories(records_in(part, report), report):
                if not history.messages:
                    report.skipped["empty conversation"] += 1
                    continue
                id, new = saver().save(history, in_this_file)
                added[id] += len(new)
                share = sum(part.bytes_read for part in parts) / size
                show(f"Read {count(len(added), 'conversation')} ({share:.0%}).")
    _report(added, report.skipped, sorted({*report.unread}), report.problems)
    if added.total():
        reflect = saver().agent.command("reflect --all")
        say(f"They can be searched now. To learn from them, run {reflect}.")
    if report.problems or not added:
        raise typer.Exit(1)


def _report(
    added: Counter[str], skipped: Counter[str], unread: list[str], problems: list[str]
) -> None:
    for problem in problems:
        say(f"! {_short(problem)}.", err=True)
    if added:
        changed = len(+added)
        same = len(added) - changed
        what = f"{count(added.total(), 'message')} in {count(changed, 'conversation')}"
        unchanged = f" {count(same, 'conversation')} had nothing new." if same else ""
        say(f"Imported {what}.{unchanged}")
    else:
        say(f"Nothing was imported{'' if problems else ': no message was found'}.", err=True)
    if left_out := [count(number, kind) for kind, number in sorted(skipped.items()) if number]:
        say(f"Skipped {', '.join(left_out)}.")
    if unread:
        say(f"Did not read {count(len(unread), 'other file')}: {_short(', '.join(unread))}.")
    if problems and added:
        say(f"{count(len(problems), 'record')} could not be read. See the lines that start with !")


def _short(text: str) -> str:
    return shortened(one_line(printable(text)), LINE_CHARACTERS)
