"""Reading the exports of ChatGPT and Claude, and plain lists of messages."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from minilletta.core.text import one_line, shortened
from minilletta.importing import shapes, transcripts
from minilletta.importing.history import History, Record, Report, digest
from minilletta.importing.shapes import Block

# ChatGPT writes what its page draws as U+E200, a kind, arguments that each follow U+E202, and
# U+E201. Only a name and a link stand for words of the sentence.
STRING = r'"(?:[^"\\\ue200]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'  # as JSON writes it
NAME = re.compile(rf"\ue200\w*entity\ue202\[{STRING},\s*({STRING})[^\ue200\ue201]*\ue201")
LINK = re.compile(
    "\ue200url\ue202([^\ue200-\ue202]*)\ue202(http[^\ue200-\ue202]*)?[^\ue200\ue201]*\ue201"
)
MARK = re.compile(
    "\ue200[^\ue200\ue201]*\ue201|\ue200[\\w\ue202]*|[\ue201-\ue206]"
    r"|【[^【】†]*†[^【】]*】|(?:&#8203;)?:contentReference\[oaicite:\d+\]\{index=\d+\}"
    "|&#8203;``[^`]*``&#8203;",
    re.ASCII,
)
# An answer may stop in the middle of a thought. But an open tag inside a line is only a mention.
THINKING = re.compile(
    r"<antThinking>(?:(?!<antThinking>).)*?</antThinking>\s*|^<antThinking>.*",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
ARTIFACT_TAG = re.compile(r"</?antArtifact\b[^<>]*>")


def histories(records: Iterator[Record], report: Report) -> Iterator[History]:
    """Each record is a conversation, or one message of a file that is a single conversation."""
    loose = []
    for place, record in records:
        fields = record if isinstance(record, dict) else {}
        if title := fields.get("title") or fields.get("name"):
            place = f'{place} ("{shortened(one_line(str(title)), 60)}")'
        match record:
            case {"mapping": _} | {"current_node": _}:
                yield from _chatgpt(place, record, report)
            case {"chat_messages": _}:
                yield from _claude(place, record, report)
            case (
                {"messages": list(said)} | {"conversations": [{"role": _}, *_] as said} | list(said)
            ):
                about = report.checked(shapes.Titled, fields, place) or shapes.Titled()
                history = History(report, "list", title=about.title, began=about.time)
                yield _listed(history, _numbered(f"{place}, message", said))
            case {"conversations": list(inner)}:
                yield from histories(_numbered(f"{place}, conversation", inner), report)
            case _ if read := transcripts.reader_of(record):
                yield from read(chain([(place, record)], records), report)
                return  # what came before was the program's own bookkeeping
            case _:
                loose.append((place, record))
    if (history := _listed(History(report, "list"), loose)).messages:
        yield history


def _chatgpt(place: str, record: Any, report: Report) -> Iterator[History]:
    if not (chat := report.checked(shapes.ChatGPTConversation, record, place)):
        return
    key = chat.id or " ".join(list(chat.mapping)[:2])
    history = History(report, "chatgpt", key, chat.title, chat.time)
    for id, raw in _branch(chat.mapping, chat.current_node, place, report):
        if not (said := report.checked(shapes.ChatGPTMessage, raw, f"{place}, message {id}")):
            continue
        if said.metadata.is_visually_hidden_from_conversation:
            report.skipped["hidden message"] += 1
        elif said.recipient != "all":
            report.skipped["tool message"] += 1
        else:
            blocks = said.content.parts or [said.content]
            for block in blocks if said.role == "assistant" else []:
                linked = LINK.sub(lambda m: f"[{m[1]}]({m[2]})" if m[2] else m[1], block.text)
                block.text = MARK.sub(
                    "", NAME.sub(lambda m: json.loads(m[1], strict=False), linked)
                )
            # An image is listed both as a part and as an attachment.
            files = [each for each in said.metadata.attachments if "image" not in each.mime_type]
            history.add(id, said, [*blocks, *(Block(type="file") for _ in files)], place)
    yield history


def _claude(place: str, record: Any, report: Report) -> Iterator[History]:
    if not (chat := report.checked(shapes.ClaudeConversation, record, place)):
        return
    history = History(report, "claude", chat.uuid, chat.title, chat.time)
    nodes: dict[str, shapes.Node] = {}
    for number, raw in enumerate(chat.chat_messages, 1):
        fields = raw if isinstance(raw, dict) else {}
        # Older exports name no parents, and are in order.
        parent = fields.get("parent_message_uuid") or next(reversed(nodes), None)
        nodes[str(fields.get("uuid") or number)] = shapes.Node(parent=str(parent), message=raw)
    for id, raw in _branch(nodes, chat.current_leaf_message_uuid, place, report):
        if not (said := report.checked(shapes.ClaudeMessage, raw, f"{place}, message {id}")):
            continue
        # `text` is for display: where a tool ran, it has a notice that nobody wrote.
        blocks = said.content or [Block(text=said.text)]
        for block in blocks if said.role == "assistant" else []:
            block.text = ARTIFACT_TAG.sub("", THINKING.sub("", block.text))
        pastes = [each.extracted_content for each in said.attachments if each.is_pasted]
        report.skipped["attachment"] += len(said.attachments + said.files) - len(pastes)
        for number, text in enumerate(pastes):
            history.add(f"{id} paste {number}", said, [Block(text=text)], place)
        if any(block.text for block in blocks) or not (said.attachments or said.files):
            history.add(id, said, blocks, place)
    yield history


def _listed(history: History, records: Iterable[Record]) -> History:
    """These ids are only for knowing a message that an older release stored. lists.py says why."""
    repeats = Counter[str]()
    for place, raw in records:
        if said := history.report.checked(shapes.ListedMessage, raw, place):
            blocks = said.content + [Block(type="tool") for _ in said.tool_calls]
            key = digest(f"{said.role} {said.time_in_id} {[each.text for each in blocks]}", 32)
            repeats[key] += 1
            history.add(f"{key} {repeats[key]}", said, blocks, place)
    return history


def _branch(
    nodes: dict[str, shapes.Node], leaf: str | None, place: str, report: Report
) -> list[Record]:
    """The messages from the root to `leaf` or, if there is no such node, to the newest leaf."""

    def age(id: str) -> str:
        fields = message if isinstance(message := nodes[id].message, dict) else {}
        return str(fields.get("create_time") or fields.get("created_at") or "")

    if leaf not in nodes:
        parents = {node.parent for node in nodes.values()}
        leaves = [id for id in reversed(nodes) if id not in parents]
        leaf = max(leaves or nodes, key=age, default=None)
    path: dict[str, Any] = {}
    while leaf in nodes:
        if leaf in path:
            report.problems.append(f"{place}: the parents of {leaf} form a circle")
            return []
        path[leaf], leaf = nodes[leaf].message, nodes[leaf].parent
    report.skipped["abandoned message"] += sum(bool(nodes[id].message) for id in {*nodes} - {*path})
    return [(id, message) for id, message in reversed(path.items()) if message is not None]


def _numbered(place: str, items: list[Any]) -> Iterator[Record]:
    return ((f"{place} {number}", item) for number, item in enumerate(items, 1))
