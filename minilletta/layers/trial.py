"""A short trial of whether a model can be left to keep its memory with tools. Nothing is run."""

from typing import Any

from minilletta.core.errors import ModelError
from minilletta.core.messages import Message, Reply, Request
from minilletta.layers.asking import Ask

SYSTEM = """\
You are an assistant with a memory. Keep it up to date with your tools.
<human>
- Works at Kestrel Labs.
- Collects old maps.
</human>"""

# What the user says, the one tool that this calls for, and what its arguments must hold.
STEPS: list[tuple[str, str | None, dict[str, str]]] = [
    ("I had a sandwich for lunch.", None, {}),
    ("Remember that I grow figs.", "memory_append", {"label": "human", "content": "figs"}),
    ("I now work at Osprey.", "memory_replace", {"old_text": "Kestrel", "new_text": "Osprey"}),
    ("Do you remember the code for the attic?", "recall_search", {"query": "attic"}),
    ("Forget that I collect old maps.", "memory_replace", {"old_text": "maps"}),
]


def passes_trial(ask: Ask, tools: list[dict[str, Any]]) -> bool:
    """Whether the model makes the call that each step needs, and no other."""
    offered = {tool["name"] for tool in tools}
    for text, tool, wanted in STEPS:
        if tool == "recall_search" and tool not in offered:
            continue
        said = [Message(role="user", content=text)]
        try:
            reply = ask(Request(SYSTEM, said, tools))
        except ModelError:
            ask(Request(SYSTEM, said))  # if this fails too, it says nothing about tools
            return False
        if not is_right_call(reply, tool, wanted):
            return False
    return True


def is_right_call(reply: Reply, tool: str | None, wanted: dict[str, str]) -> bool:
    """Whether the reply is one call of `tool` with the `wanted` words or, for None, only text."""
    if tool is None:
        return bool(reply.text.strip()) and not reply.tool_calls
    if [call.name for call in reply.tool_calls] != [tool]:
        return False
    given = reply.tool_calls[0].arguments
    return all(word.lower() in str(given.get(key, "")).lower() for key, word in wanted.items())
