"""Reading what Claude Code and Codex keep of a session: one event a line, and few are speech."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from minilletta.importing import shapes
from minilletta.importing.history import History, Record, Report

# Both programs put text of their own into the user's message, and mark it in no other way.
CLAUDE_CODES_OWN = re.compile(
    r"(?:^[ \t]*|(?<=>))<(system-reminder|task-notification|teammate-message"
    r"|command-(?:name|message)|user-prompt-submit-hook|(?:local-command-|bash-|ide_)\w+)"
    r"(?: [^<>]*)?>(?:(?!\n<\1>).)*?</\1>"
    r"|</?(?:command-args|user-memory-input)>|\A\[Request interrupted by user[^\]]*\]",
    re.DOTALL | re.MULTILINE,
)
CODEXS_OWN = re.compile(r"\A\s*# .*?\n## My request(?: for Codex)?:\s*", re.DOTALL)
CODEX_ROLES = {"user_message": "user", "agent_message": "assistant"}  # until version 0.146
CODEX_ROLES |= {"UserMessage": "user", "AgentMessage": "assistant"}
NOT_SPOKEN = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")


def reader_of(record: Any) -> Callable[[Iterable[Record], Report], Iterator[History]] | None:
    match record:
        case {"role": _}:
            return None
        case {"type": _, "sessionId": _} | {"type": _, "parentUuid": _} | {"leafUuid": _}:
            return _claude_code
        case {"type": _, "payload": dict()}:
            return _codex
    return None


def _claude_code(records: Iterable[Record], report: Report) -> Iterator[History]:
    """A resumed session may begin with a copy of an earlier one, under that one's id."""
    sessions: dict[str, History] = {}
    asked_after: dict[str, int] = {}  # how many messages there were when the user answered an event
    seen = set[str]()
    for place, event in records:
        fields = event if isinstance(event, dict) else {}
        key = str(fields.get("sessionId"))
        history = sessions.setdefault(key, History(report, "claude-code", key))
        match event:
            case {"customTitle": str(title)}:
                history.title = title
            case {"aiTitle": str(title)}:
                history.title = history.title or title
            case {"attachment": {"type": "queued_command", "prompt": prompt} as queued}:
                # What the user typed while the assistant was working.
                fields = fields | queued | {"type": "user", "message": {"content": prompt}}
        has_message = isinstance(fields.get("message"), dict)
        if not has_message and fields.get("type") not in ("user", "assistant"):
            continue
        said = report.checked(shapes.ClaudeCodeMessage, fields, place)
        if not said or said.uuid in seen:
            continue
        seen.add(said.uuid)
        if any(map(fields.get, NOT_SPOKEN)) or not said.is_spoken:
            report.skipped["hidden message"] += 1
            continue
        for block in said.content if said.role == "user" else []:
            block.text = CLAUDE_CODES_OWN.sub("", block.text).strip()
        history.began, position = history.began or said.time, len(history.messages)
        history.add(said.uuid, said, said.content, place)
        if said.role == "user" and said.parent and len(history.messages) > position:
            # A second message after the same event: the user went back, and took another way.
            _abandon(history, asked_after.setdefault(said.parent, position), position)
    yield from (history for history in sessions.values() if history.began)


def _codex(records: Iterable[Record], report: Report) -> Iterator[History]:
    """Read what was shown to the user. Each `response_item` is what the model was sent."""
    history, repeats = History(report, "codex"), Counter[str]()
    for place, event in records:
        match payload := event.get("payload", {}) if isinstance(event, dict) else {}:
            case {"source": {"subagent": _}}:
                report.skipped["subagent transcript"] += 1
                return
            case {"id": str(key)} if event.get("type") == "session_meta" and not history.key:
                start = report.checked(shapes.Dated, event | payload, place)
                history.key, history.began = key, start.time if start else None
            case {"type": "thread_rolled_back", "num_turns": int(turns)} if turns > 0:
                asked = [n for n, each in enumerate(history.messages) if each.role == "user"]
                _abandon(history, min(asked[-turns:], default=0), len(history.messages))
            case {"type": "function_call" | "custom_tool_call" | "local_shell_call"}:
                report.skipped["tool message"] += 1
            case _ if not payload or event.get("type") != "event_msg":
                continue
            case {"item": {"type": str(kind)} as item} | ({"type": str(kind)} as item):
                if not (role := CODEX_ROLES.get(kind)):
                    continue
                content = item.get("content", item.get("message"))
                fields = event | {"role": role, "content": content}
                if said := report.checked(shapes.ListedMessage, fields, place):
                    for block in said.content if role == "user" else []:
                        block.text = CODEXS_OWN.sub("", block.text)
                    repeats[key := f"{history.key} {role} {said.time}"] += 1
                    history.add(f"{key} {repeats[key]}", said, said.content, place)
    history.key = history.key or " ".join(each.id for each in history.messages[:1])
    yield history


def _abandon(history: History, start: int, end: int) -> None:
    history.report.skipped["abandoned message"] += len(history.messages[start:end])
    del history.messages[start:end]
