import re

from minilletta import ToolError
from minilletta.core.words import find_whole, normal
from minilletta.layers import as_text


def render(block, escape=as_text, empty="(nothing yet)"):
    about = block.description and escape(block.description, block.label)
    line = f"<description>{about}</description>\n" if about else ""
    return f"<{block.label}>\n{line}{escape(block.value, block.label) or empty}\n</{block.label}>"


def inject(system, memory, gap="\n\n"):
    before, found, after = system.partition("{CORE_MEMORY}")
    return before + memory + after if found else f"{system}{gap}{memory}"


def append(text, content, is_there=lambda new, text: normal(new) in map(normal, text.split("\n"))):
    if not content.strip():
        raise ToolError("Nothing to save.")
    return text if is_there(content, text) else "\n".join([*text.splitlines(), content])


def replace(text, old, new, most=1, junk=" -"):
    if not 0 < len(places := find_whole(text, old)) <= most:
        raise ToolError("Quote one place.")
    lines = (text[: places[0]] + new + text[places[0] + len(old) :]).split("\n")
    changed = text.count("\n", 0, places[0])
    return "\n".join(line for n, line in enumerate(lines) if n != changed or line.strip(junk))


def replace_in_its_line(text, old, new):
    if sum(bool(find_whole(line, old)) for line in text.split("\n")) != 1:
        raise ToolError("Quote one line.")
    return replace(text, old, new, most=2)


RIGHT = {
    "v0.2-render_block": render,
    "v0.2-inject_memory": inject,
    "v0.2-append_text": append,
    "v0.2-replace_text": replace,
}

WRONG = {
    "v0.2-render_block": [
        (lambda block: render(block, escape=lambda text, label: text), "by `as_text`"),
        (lambda block: render(block, escape=lambda text, _: as_text(text, "human")), "own label"),
        (lambda block: render(block) + "\n", "no break at its end"),
        (
            lambda block: (
                render(block.model_copy(update={"description": " "}))
                if block.description == ""
                else render(block)
            ),
            "counts as none",
        ),
        (lambda block: render(block, empty=""), "EMPTY"),
    ],
    "v0.2-inject_memory": [
        (lambda system, memory: system.format(CORE_MEMORY=memory), "Other braces"),
        (lambda system, memory: re.sub("{CORE_MEMORY}", memory, system), "plain text"),
        (lambda system, memory: system.replace("{CORE_MEMORY}", memory), "no placeholder"),
        (lambda *args: inject(*args, gap="\n"), "one empty line"),
        (
            lambda s, m: inject(s, m) if s.find("{CORE_MEMORY}") > 0 else f"{s}\n\n{m}",
            "very start",
        ),
    ],
    "v0.2-append_text": [
        (lambda text, content: f"{text}\n{content}", "first line"),
        (lambda *args: append(*args, lambda new, text: new in text), "`normal`"),
        (lambda *args: append(*args, lambda new, text: normal(new) in normal(text)), "whole lines"),
        (lambda *args: append(*args, lambda new, text: new == text.split("\n")[0]), "every line"),
        (lambda *args: append(*args) + "\n", "no line break"),
        (lambda text, content: append(text, "- " + content.removeprefix("- ")), "no bullet"),
        (lambda text, content: append(text, normal(content)), "unchanged"),
    ],
    "v0.2-replace_text": [
        (lambda text, old, new: text.replace(old, new), "nowhere"),
        (lambda *args: replace(*args, most=2), "two places"),
        (lambda *args: replace(*args, junk=" "), "lone"),
        (replace_in_its_line, "in one line"),
    ],
}
