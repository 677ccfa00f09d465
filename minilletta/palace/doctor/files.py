"""What is wrong with the files of memory."""

from itertools import islice

from minilletta.agent import Agent
from minilletta.palace.concealing import concealer
from minilletta.palace.doctor.found import FINISH_EDITS, LISTED, Found, listed
from minilletta.palace.fixes import commit_command, fix_for_loose_edits, folder_of, line_command
from minilletta.palace.line_edits import as_argument
from minilletta.palace.rivals import rivals_in
from minilletta.palace.snapshot import Snapshot
from minilletta.store.memory.links import broken_links
from minilletta.store.memory.sources import fact

ONLY_OUR_RULES = ("name", "markers")  # Letta Code has no such rules


def loose_edits(agent: Agent, memory: Snapshot) -> Found:
    if paths := list(memory.loose):
        message = f"The model cannot see the uncommitted edits to {listed(paths)}."
        yield "uncommitted", message, fix_for_loose_edits(memory)


def audit(agent: Agent, memory: Snapshot) -> Found:
    for problem in memory.layer.audit() if memory.layer else []:
        if memory.is_letta_codes and problem.rule in ONLY_OUR_RULES:
            continue
        file = folder_of(agent, "memory", problem.path)
        edit = {
            "budget": "Shorten the core files, or move lines into a folder",
            "size": f"Shorten {file}",
        }.get(problem.rule, f"Correct or delete {file}")
        # Where the files to edit are not known, the command commits every edit that it finds.
        paths = [] if problem.rule in ("budget", "unindexed") else [problem.path]
        first = FINISH_EDITS if memory.loose and not paths else ""
        code = "over_budget" if problem.rule in ("budget", "size") else "invalid"
        yield code, f"{problem}.", f"{first}{edit}, then run {commit_command(agent, paths)}."


def credentials(agent: Agent, memory: Snapshot) -> Found:
    """One may have been saved before it was known for what it is, or past the checks."""
    conceal = concealer(agent)
    if paths := [path for path, text in memory.files.items() if conceal(text) != text]:
        fix = f"Change it, then erase it with {agent.command('forget')}, which asks for the text."
        yield "credential", f"There seems to be a credential in {listed(paths)}.", fix


def links(agent: Agent, memory: Snapshot) -> Found:
    for index, target in broken_links(memory.files):
        file, commit = folder_of(agent, "memory", index), commit_command(agent, [index])
        fix = f"Correct or delete the link in {file}, then run {commit}."
        yield "broken_link", f"{index} links to {target}, which is not in memory.", fix


def rivals(agent: Agent, memory: Snapshot) -> Found:
    def said_at(line: str) -> str:
        return entry.said_at if (entry := memory.ledger.added_by.get(fact(line))) else ""

    found = rivals_in(memory.files, memory.tier_of) if memory.head else []
    for path, *lines in islice(found, LISTED):
        older, newer = sorted(lines, key=said_at)
        yield (
            "rival_lines",
            f'{path} says "{as_argument(older)}", and later "{as_argument(newer)}".',
            f"If only the later line is true, run {line_command(agent, 'remove', older, path)}. "
            "If both are true, join them into one line.",
        )
