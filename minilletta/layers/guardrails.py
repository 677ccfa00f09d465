"""v0.8: some things must never be committed, and some only with the owner's consent.

Each guard is a check on a commit, so it applies whichever tool or model made the change. The owner
is the user, who commits by hand or pulls their own memory from another machine.
"""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from minilletta.core.errors import HeldForApproval
from minilletta.core.layer import AgentLike, Layer
from minilletta.core.messages import Request
from minilletta.core.turn import Turn
from minilletta.layers.git_memory import GitMemory
from minilletta.store.approvals import Approvals
from minilletta.store.known_secrets import KnownSecrets
from minilletta.store.memory.git import AGENT, SYNC, USER
from minilletta.store.memory.repository import Change, Repository
from minilletta.store.memory.sources import quotes
from minilletta.store.memory.validation import LIMITS_FILE, limits_in, matches_glob
from minilletta.store.names import folded
from minilletta.store.secrets import LABELLED, Secret, added_secrets, could_be, issued_secrets

A_RULE = "It changes a file of rules."
FROM_OUTSIDE = "A tool has brought in text from outside, and these are not the user's own words."


def find_secrets(text: str) -> list[Secret]:
    """Find credentials by their shape, such as "ghp_…", or by a label, such as "password is"."""
    found = issued_secrets(text)
    for kind, pattern in LABELLED:
        for match in pattern.finditer(text):
            value, rest = match["value"].rstrip(".,;)*"), text[match.end() : match.end() + 20]
            if could_be(kind, value, match[0], rest):  # "hunter22" could be one, but not "rotated"
                found.append(Secret(kind, value))
    return found


def is_listed(path: str, entries: Iterable[str]) -> bool:
    """Whether an entry names this file, a folder above it, or a pattern such as `team/*.md`."""
    path = folded(path)
    names = (folded(entry).replace("\\", "/").removeprefix("./").strip("/") for entry in entries)
    return any(
        path in (name, f"{name}.md")
        or path.startswith(f"{name}/")
        or fnmatchcase(path, name)  # here `*` also crosses folders, which protects more
        or matches_glob(path, name)  # and here `**` may also stand for no folder
        for name in names
    )


def protected_paths(change: Change) -> list[str]:
    """The files that this change touches and that its author must leave alone."""
    if change.is_by_owner:
        return []
    protected = [LIMITS_FILE, *limits_in(change.before).read_only_files]
    return [path for path in change.paths if is_listed(path, protected)]


def check_read_only_names(change: Change) -> list[str]:
    """A misspelt name in `readOnlyFiles` would protect nothing, and nobody would notice."""
    if change.author != USER or LIMITS_FILE not in change.paths:
        return []
    old, new = (limits_in(files).read_only_files for files in (change.before, change.after))
    names = [name for name in new if name not in old and not {"*", "?"} & set(name)]
    return [
        f"readOnlyFiles: memory has no {name}. To protect it before it exists, write {name}*"
        for name in names
        if not any(is_listed(path, [name]) for path in change.after)
    ]


def needs_approval(change: Change, rule_files: list[str]) -> bool:
    """Whether anyone but the owner is changing a file of rules, such as persona.md."""
    return not change.is_by_owner and any(is_listed(path, rule_files) for path in change.paths)


def may_be_poisoned(change: Change, sees_outside_text: bool) -> bool:
    """Whether a stranger's text, such as a web page, may have made the model ask for this change.

    No wording can tell. So while the model sees such text, each line that it adds, drops or
    moves must be in the message that it is answering. The reflector reads only what the user said.
    """
    if change.author != AGENT or not sees_outside_text:
        return False
    said = change.sources[0].text if change.sources else ""
    for path in change.paths:
        if path not in change.before or path not in change.after:
            return True
        old, new = (
            [line for line in files[path].splitlines() if line.strip() and not quotes(said, line)]
            for files in (change.before, change.after)
        )
        if old != new:  # order counts too: of two lines that disagree, the later is trusted
            return True
    return False


class Guardrails(Layer):
    name = "guardrails"

    def __init__(self, agent: AgentLike) -> None:
        super().__init__(agent)
        self.find_secrets, self.protected_paths = find_secrets, protected_paths
        self.needs_approval, self.may_be_poisoned = needs_approval, may_be_poisoned
        self.memory = agent.layer(GitMemory).repository
        self.approvals = approvals = Approvals(agent.folder)  # at first, no file needs approval
        self.rule_files, self.require_approval = approvals.rule_files, approvals.require_approval
        self.held, self.reject = approvals.held, approvals.reject
        # A password has its label only the first time, so remember each one that the logs hold.
        self.known = KnownSecrets(agent.folder, lambda: self.find_secrets)
        agent.conceal = self.known.conceal
        # Secrets go first, since another refusal might quote the line. Holding goes last, so that
        # the owner is never asked about a change that would be refused anyway.
        self.memory.checks[:0] = [self.check_secrets, self.check_protection, check_read_only_names]
        self.memory.checks.append(self.hold)
        self.memory.push_checks.append(self.check_secrets)  # for a commit made with --no-verify

    def set_up(self) -> None:
        self.known.may_save = True

    def prepare(self, turn: Turn, request: Request) -> Request:
        self.known.is_fresh_until = 0  # a message has just been logged
        return request

    def check_secrets(self, change: Change) -> list[str]:
        self.known.read_logs()
        # Our logs do not bind another machine, where the same word may be harmless.
        find = self.find_secrets if change.author == SYNC else self.known.find
        places = added_secrets(change, find)
        return [*places, "Record where a secret is kept, never the secret itself"] if places else []

    def check_protection(self, change: Change) -> list[str]:
        paths = self.protected_paths(change)
        return [f"{path} is read-only: only the user can change it" for path in paths]

    def hold(self, change: Change) -> list[str]:
        turn = self.agent.turn
        if self.needs_approval(change, self.rule_files()):
            reason = A_RULE
        elif self.may_be_poisoned(change, bool(turn and turn.sees_outside_text)):
            reason = FROM_OUTSIDE
        else:
            return []
        id = self.approvals.hold(change, self.agent.clock, reason)
        if turn:
            command = self.agent.command("approval list")
            turn.emit("warning", f"A change waits for you: {command}. {reason}")
        raise HeldForApproval(
            f"held for approval as {id}, and not in force yet. {reason} "
            "Do not try again: the user decides."
        )

    def accept(self, id: str) -> str:
        """Commit a held change, which must still pass every other check. Return the new hash."""
        checks = [check for check in self.memory.checks if check != self.hold]
        return self.approvals.accept(id, Repository(self.memory.path, self.memory.clock, checks))
