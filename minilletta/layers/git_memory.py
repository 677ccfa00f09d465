"""v0.3: memory as Markdown files in git. Only what is committed reaches the model.

A fact passes four stages: a tool edits a file, `validate` lets it be committed, `tier_of` decides
whether it is compiled, and `decide_prompt` brings each conversation up to date.
"""

from collections.abc import Container
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Literal

from minilletta.core.layer import AgentLike
from minilletta.core.markup import reminder, tagged
from minilletta.core.messages import Request
from minilletta.core.tokens import fixed_tokens
from minilletta.core.tools import Function
from minilletta.core.turn import Turn
from minilletta.forget.record import erasure_problems, unfinished
from minilletta.layers.blocks import Blocks
from minilletta.layers.file_tools import file_tools
from minilletta.store import prompts
from minilletta.store.memory.damage import cut_short
from minilletta.store.memory.editor import Editor
from minilletta.store.memory.files import (
    INDEX,
    Files,
    Tier,
    TierOf,
    field,
    is_skill_entry,
    is_text,
    not_deferred,
    split,
)
from minilletta.store.memory.git import AGENT
from minilletta.store.memory.install import open_memory
from minilletta.store.memory.repository import Change, CommitCheck, Repository, Source
from minilletta.store.memory.sources import check_is_news
from minilletta.store.memory.validation import (
    Limits,
    Problem,
    Validator,
    core_characters,
    file_problems,
)
from minilletta.store.prompts import CachedPrompt
from minilletta.store.records import Block, editing_record

Decision = Literal["reuse", "update", "recompile"]

LARGEST_PROMPT = 2 / 3  # of the window, tools included; the rest is for talking


def tier_of(path: str, paths: Container[str]) -> Tier:
    """How much of a file the prompt shows. That depends on where it stands among all `paths`."""
    *folders, name = path.split("/")
    if folders[:1] == ["skills"]:
        return "skill"  # only its description
    if not name.lower().endswith(".md"):
        return "other"
    above = ["/".join([*folders[:depth], INDEX]) for depth in range(len(folders) + 1)]
    if folders and any(index not in paths for index in above):
        return "unindexed"  # no index leads to it
    return "index" if name == INDEX else "deferred" if folders else "core"


def validate(files: Files, limits: Limits, tier_of: TierOf) -> list[Problem]:
    """Everything that is wrong with one revision of memory."""
    problems: list[Problem] = []
    for path, text in files.items():
        tier = tier_of(path, files)
        problems += file_problems(path, text, tier, limits)
        if tier == "unindexed":
            message = f"nothing leads to it. Each folder above it needs a {INDEX}"
            problems.append(Problem(path, "unindexed", message))
    size, budget = core_characters(files, tier_of), limits.max_core_memory_characters
    if size > budget:
        message = f"{size:,} characters, over its budget of {budget:,}. Move detail into a folder"
        problems.append(Problem("core memory", "budget", message, size))
    return problems


def decide_prompt(cached: CachedPrompt | None, raw_system_hash: str, head: str) -> Decision:
    """A server caches a prompt that stays the same, so send an update instead when we can."""
    if cached is None or cached.raw_system_hash != raw_system_hash:
        return "recompile"
    return "reuse" if cached.known_revision == head else "update"


class GitMemory(Blocks):
    def __init__(self, agent: AgentLike) -> None:
        super().__init__(agent)
        self.tier_of, self.validate, self.decide_prompt = tier_of, validate, decide_prompt
        self.validator = Validator(self)
        checks: list[CommitCheck] = [self.validator.refusals, self.check_window, self.check_is_news]
        self.repository = Repository(agent.folder / "memory", agent.clock, checks)

    def set_up(self) -> None:
        with editing_record(self.agent.folder) as record:
            open_memory(self.repository, record)

    def tools(self) -> list[Function]:
        return self.tools_for(Editor(self.repository, AGENT, self.sources))

    def tools_for(self, editor: Editor) -> list[Function]:
        """Each edit is checked and committed in the same call, so the model cannot forget to."""
        return [*self.block_tools(editor.edit), *file_tools(editor)]

    def sources(self) -> list[Source]:
        """A commit records its cause: the message that the agent is answering."""
        if not ((turn := self.agent.turn) and (said := turn.message)):
            return []
        return [Source(said.created_at, said.id, turn.conversation.id, said.content)]

    def check_is_news(self, change: Change) -> list[str]:
        return erasure_problems(change, self.repository) or check_is_news(change, self.repository)

    def check_window(self, change: Change) -> list[str]:
        """An agent must not be able to remember so much that it can no longer talk."""
        if change.is_by_owner:
            return []
        tools, system = [tool.schema for tool in self.agent.tools.values()], self.agent.system()
        estimate, window = self.agent.estimator(), self.agent.model.context_window
        before, after = (
            fixed_tokens(Request(self.prompt_from(system, files), [], tools), estimate)
            for files in (change.before, change.after)
        )
        if after <= max(before, allowed := int(window * LARGEST_PROMPT)):
            return []
        return [
            f"The prompt and tools would take {after:,} tokens, and a window of {window:,} allows "
            f"them {allowed:,}. Keep it short, or write it to a file in a folder"
        ]

    def before_turn(self, turn: Turn) -> None:
        if (erasure := unfinished(self.agent.folder)) and erasure.stage == "here":
            turn.remind(erasure.problem, f"Run {self.agent.command(erasure.command)}.")
        elif loose := self.repository.waiting_edits():
            fix = "doctor" if cut_short(self.repository) else "memory commit"
            advice = f"Run {self.agent.command(fix)}."
            turn.remind(f"Not in memory until committed: {', '.join(loose[:5])}.", advice)
        if problems := self.audit():
            turn.remind(f"Memory is invalid. {'. '.join(map(str, problems[:5]))}.")

    def audit(self) -> list[Problem]:
        return self.validator.problems(self.repository.files())

    def resident(self, files: Files) -> dict[str, Block]:
        """All that the prompt carries: whole files by path, and two lists of what can be read."""
        blocks: dict[str, Block] = {}
        lists: dict[str, list[str]] = {"other_indexes": [], "available_skills": []}
        paths = not_deferred(files, self.tier_of)
        for path in sorted(paths, key=lambda path: (path != "persona.md", path == INDEX, path)):
            text, tier = files[path], self.tier_of(path, files)
            if not (is_text(text) and is_text(path)):
                continue
            if tier == "core" or path == INDEX:
                label, description = PurePosixPath(path).stem, field(text, "description") or None
                blocks[path] = Block(label=label, description=description, value=split(text)[1])
            elif tier == "index":
                lists["other_indexes"].append(f"- {path}")
            elif tier == "skill" and is_skill_entry(path):
                skill = f"- {field(text, 'name')}: {field(text, 'description')} ({path})"
                lists["available_skills"].append(skill)
        return blocks | {k: Block(label=k, value="\n".join(v)) for k, v in lists.items() if v}

    def prompt_from(self, system: str, files: Files) -> str:
        memory = self.render(self.resident(files).values())
        return self.inject_memory(system, f"{memory}\nToday is {self.agent.clock.today()}.")

    def compile(self, system: str, revision: str | None = None) -> str:
        return self.prompt_from(system, self.repository.files(revision))

    def prepare(self, turn: Turn, request: Request) -> Request:
        """Keep the conversation's prompt if we can, and tell it what has changed since."""
        talk, head, today = turn.conversation, self.repository.head(), self.agent.clock.today()
        cached = prompts.usable_prompt(talk, self.repository)  # None once its updates are evicted
        decision = self.decide_prompt(cached, prompts.hash_of(request.system), head)
        if decision == "recompile" or cached is None:
            prompt = self.compile(request.system, head)
            old_updates = prompts.start_prompt(talk, prompt, request.system, head)
            messages = [message for message in request.messages if message not in old_updates]
            return replace(request, system=prompt, messages=messages)
        updates = {"reminder": reminder(f"Today is {today}.")} if today != cached.day else {}
        known = head if decision == "update" else cached.known_revision
        if changes := self.changes(cached.known_revision, known):
            text = "\n".join(["These replace what you were shown before.", *changes.values()])
            updates["memory_update"] = reminder(tagged("memory_update", text))
            turn.emit("memory_update", f"memory update: {', '.join(changes)}", head)
        sent = prompts.send_updates(talk, cached, updates, known, today)
        return replace(request, system=cached.content, messages=request.messages + sent)

    def changes(self, before: str, after: str) -> dict[str, str]:
        """For each block that differs between two commits, the text that tells a model so."""
        if before == after:
            return {}
        old, new = (self.resident(self.repository.files(each)) for each in (before, after))
        gone = {b.label: f"<removed>{b.label}</removed>" for k, b in old.items() if k not in new}
        return gone | {b.label: self.render_block(b) for k, b in new.items() if old.get(k) != b}
