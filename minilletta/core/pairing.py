"""Calls and results come in pairs. A server refuses any request that holds half of one."""

from minilletta.core.messages import Message, ToolCall


def open_calls(messages: list[Message]) -> list[ToolCall]:
    """The calls of the latest reply that have no result yet."""
    answered = set()
    for message in reversed(messages):
        if message.role != "tool":
            return [call for call in message.tool_calls or [] if call.id not in answered]
        answered.add(message.tool_call_id)
    return []


def paired(messages: list[Message]) -> list[Message]:
    """`messages`, with each result straight after its call, even if the log has lost one."""
    mended: list[Message] = []
    places: dict[str | None, int] = {}  # where the result of each call belongs
    for message in messages:
        if message.role != "tool":
            mended.append(message)
            for call in message.tool_calls or []:
                places[call.id] = len(mended)
                mended.append(_lost_result(call.id))
        elif message.tool_call_id in places:
            mended[places.pop(message.tool_call_id)] = message
    return mended


def _lost_result(call_id: str) -> Message:
    text = "Error: this result was lost."
    return Message(role="tool", content=text, tool_call_id=call_id, status="error")
