"""Doctor: what is wrong with an agent, each finding with a fix. It repairs nothing itself."""

from minilletta.agent import Agent
from minilletta.core.text import printable
from minilletta.layers.git_memory import GitMemory
from minilletta.palace.concealing import concealer
from minilletta.palace.doctor import files, repository, running
from minilletta.palace.doctor.found import Found, listed
from minilletta.palace.fixes import IN_LETTA_CODE, erasure_in_the_way
from minilletta.palace.report import Finding, Findings
from minilletta.palace.snapshot import Snapshot
from minilletta.store.memory.damage import damage
from minilletta.store.memory.files import INDEX
from minilletta.store.memory.git import GitError, Unusable
from minilletta.store.records import is_letta_codes

__all__ = ["doctor"]

CHECKS = [
    *(repository.permissions, repository.locks, repository.hook, repository.branch),
    *(files.loose_edits, files.audit, files.credentials, files.links, files.rivals),
    *(running.window, running.logs, running.reflection, running.sync),
]


def doctor(agent: Agent) -> Findings:
    """Everything that is wrong, in an order in which it can be fixed."""
    try:
        found = list(_in_letta_code(agent) if is_letta_codes(agent.folder) else _examine(agent))
    except Unusable:
        raise  # its message is the fix
    except GitError as error:
        fix = "Restore its .git folder, or move the folder away to start with an empty memory."
        found = [("invalid", f"Memory cannot be read: {error}", fix)]
    conceal = concealer(agent)
    return Findings(
        Finding(code=code, message=conceal(printable(message)), fix=conceal(printable(fix)))
        for code, message, fix in found
    )


def _examine(agent: Agent) -> Found:
    """The first two faults come alone: they look like other faults, whose fixes would do harm."""
    if erasure := erasure_in_the_way(agent):
        yield "unfinished_erasure", erasure.problem, f"Run {agent.command(erasure.command)}."
    elif agent.find(GitMemory) and agent.memory.git_dir.is_dir() and (harm := damage(agent.memory)):
        message = f"Memory is damaged, as by a loss of power: {listed(harm)}."
        yield "damaged_memory", message, f"Run {agent.command('repair')}."
    else:
        memory = Snapshot(agent)
        yield from (finding for check in CHECKS for finding in check(agent, memory))


def _in_letta_code(agent: Agent) -> Found:
    """Only the files are checked. Without an index at the root, they follow other rules."""
    memory = Snapshot(agent)
    checks = [files.loose_edits]
    if INDEX in memory.files:
        checks += [files.audit, files.links]
    for check in checks:
        yield from ((code, message, IN_LETTA_CODE) for code, message, _ in check(agent, memory))
