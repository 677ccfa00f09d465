"""v0.2: labelled blocks of text, compiled into the system prompt at every step."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from minilletta.core.errors import ToolError
from minilletta.core.layer import AgentLike, Layer
from minilletta.core.markup import defuse, tagged, unescape
from minilletta.core.messages import Request
from minilletta.core.tools import Function, Label
from minilletta.core.turn import Turn
from minilletta.core.words import find_whole, may_split_a_word, normal
from minilletta.store.records import Block, editing_record, read_record

PLACEHOLDER = "{CORE_MEMORY}"
EMPTY = "(nothing yet)"
MEMORY_TAGS = ("memory", "memory_metadata", "description", "removed", "persona", "human")

GUIDANCE = """\
Your memory is below. Follow the rules in persona. The lines in human are about the user, often in \
their own words: trust them, and of two that disagree, the later."""

Rewrite = Callable[[str], str]  # from a block's text to its new text
# `edit(label, rewrite, summary, replaces)` says if the text changed. Only git keeps the last two.
Edit = Callable[[str, Rewrite, str, bool], bool]


def as_text(text: str, label: str) -> str:
    """`text`, made unable to close its own block or to open another."""
    return defuse(text, label, *MEMORY_TAGS)


def render_block(block: Block) -> str:
    """One block as the model will read it."""
    lines = [f"<{block.label}>"]
    if block.description:
        lines.append(f"<description>{as_text(block.description, block.label)}</description>")
    lines.append(as_text(block.value, block.label) or EMPTY)
    lines.append(f"</{block.label}>")
    return "\n".join(lines)


def inject_memory(system: str, memory: str) -> str:
    """Put memory where the prompt asks for it or, if it does not ask, at the end."""
    if PLACEHOLDER in system:
        return system.replace(PLACEHOLDER, memory)
    return f"{system.rstrip()}\n\n{memory}"


def append_text(text: str, content: str) -> str:
    """Add `content` at the end, unless it is there already: a model may make one call twice."""
    if not content.strip():
        raise ToolError("content is empty. Give the text to save.")
    old, new = ([normal(line) for line in each.strip().split("\n")] for each in (text, content))
    if any(old[start : start + len(new)] == new for start in range(len(old))):
        return text
    return f"{text}\n{content.rstrip()}".strip("\n")


def replace_text(text: str, old_text: str, new_text: str) -> str:
    """Replace the one place where `old_text` stands. With none, or several, refuse to guess."""
    places = find_whole(text, old_text) if old_text else []  # "tea" does not stand in "steak"
    if len(places) != 1:
        raise ToolError(
            f"old_text must match exactly one place, but it matches {len(places)}. "
            "Nothing is saved. Copy a line exactly from memory, or add one with memory_append."
        )
    before, after = text[: places[0]], text[places[0] + len(old_text) :]
    line_start = before.rpartition("\n")[2]
    line_end, _, next_lines = after.partition("\n")
    if not new_text and not (line_start + line_end).strip(" -.。"):  # leave no gap, and no bullet
        before, after = before.removesuffix(line_start), next_lines
    return (before + new_text + after).rstrip("\n")


class Blocks(Layer):
    name = "memory"

    def __init__(self, agent: AgentLike) -> None:
        super().__init__(agent)
        self.render_block, self.inject_memory = render_block, inject_memory
        self.append_text, self.replace_text = append_text, replace_text

    def guidance(self) -> str:
        return GUIDANCE

    def tools(self) -> list[Function]:
        return self.block_tools(self.edit)

    def block_tools(self, edit: Edit) -> list[Function]:
        """The two editing tools. `edit` stores the result, so they work on any kind of storage."""

        def memory_append(label: Label, content: str) -> str:
            """Save a lasting fact about the user (label: human) or a rule for you (persona)."""
            if edit(label, lambda text: self.append_text(text, content), f"add {content}", False):
                return f"Saved to {label}."
            return f"Saved before: {label} already has that."

        def memory_replace(label: Label, old_text: str, new_text: str) -> str:
            """Correct text in a memory. An empty new_text forgets it."""

            def rewrite(text: str) -> str:
                # The model quotes the prompt, which shows EMPTY for no text and escapes some tags.
                if not text and old_text.strip(" -") in ("", EMPTY):
                    return new_text
                quote = old_text if old_text in text else unescape(old_text)
                same = [line for line in text.split("\n") if normal(line) == normal(quote) != ""]
                stored = same[0] if same and quote not in text else quote
                if may_split_a_word(text, stored):
                    raise ToolError(f"{stored} may be part of a word. Copy its whole line.")
                return self.replace_text(text, stored, new_text)

            summary = f"correct to {new_text}" if new_text else "remove some text"
            if not edit(label, rewrite, summary, bool(new_text)):
                raise ToolError("that edit changes nothing.")
            return f"Saved the change to {label}." if new_text else f"Removed from {label}."

        return [memory_append, memory_replace]

    def edit(self, label: str, rewrite: Rewrite, summary: str, replaces: bool) -> bool:
        with editing_record(self.agent.folder) as record:
            block = record.block(label)
            if block.read_only:
                raise ToolError(f"the block {label!r} is read-only.")
            old, block.value = block.value, rewrite(block.value)
            record.put_block(block)
        return block.value != old

    def blocks(self) -> list[Block]:
        return read_record(self.agent.folder).all_blocks()

    def put(self, block: Block) -> None:
        """Add a block, or replace the one with its label. The model has no tool for this."""
        with editing_record(self.agent.folder) as record:
            record.put_block(block)

    def render(self, blocks: Iterable[Block]) -> str:
        return tagged("memory", "\n".join(map(self.render_block, blocks)))

    def prepare(self, turn: Turn, request: Request) -> Request:
        clock = self.agent.clock
        metadata = [
            f"- agent: {self.agent.id}",
            f"- conversation: {turn.conversation.id}",
            f"- compiled: {clock.local(clock.now(), seconds=True)}",
            f"- stored messages: {len(turn.conversation.messages())}",
        ]
        memory = self.render(self.blocks()) + "\n" + tagged("memory_metadata", "\n".join(metadata))
        return replace(request, system=self.inject_memory(request.system, memory))
