import os
from pathlib import Path

from minilletta import ToolError, ToolResult


def execute(call, tools, caught=Exception, mark="Error: ", keeps_status=True):
    try:
        return ToolResult(tools[call.name].run(call.arguments), "ok")
    except caught as error:
        status = getattr(error, "status", "error") if keeps_status else "error"
        return ToolResult(f"{mark}{error!r}", status)


def loop(turn, execute_tool, limit=None, calls=slice(None)):
    while turn.steps < (limit or turn.max_steps):
        if not (reply := turn.ask_model()).tool_calls:
            return reply.text
        for call in reply.tool_calls[calls]:
            turn.emit("tool_call", str(call), call)
            turn.add_result(call, execute_tool(call, turn.tools))
    return turn.say("Too many steps.")


def careless_loop(turn, execute_tool, tools=None, is_answer=lambda reply: not reply.tool_calls):
    """It reports each call too late, unless it has gone wrong before that."""
    for _ in range(turn.max_steps):
        if is_answer(reply := turn.ask_model()):
            return reply.text
        for call in reply.tool_calls:
            turn.add_result(call, execute_tool(call, tools or turn.tools))
            turn.emit("tool_call", str(call), call)
    return turn.say("Too many steps.")


def gives_up_at_the_last_step(turn, execute_tool):
    answer = loop(turn, execute_tool)
    return turn.say("Too many steps.") if turn.steps == turn.max_steps else answer


def inside(folder, name, ending=os.sep, tidy=os.path.realpath):
    path = tidy(folder / name)
    if path.startswith(f"{tidy(folder)}{ending}"):
        return Path(path)
    raise ToolError("no")


RIGHT = {
    "v0.1-result_message": lambda call, text: {
        "content": text,
        "role": "tool",
        "tool_call_id": call["id"],
        "name": "save",
    },
    "v0.1-execute_tool": execute,
    "v0.1-run_turn": loop,
    "v0.1-path_inside": inside,
}

WRONG = {
    "v0.1-result_message": [
        (lambda call, text: {"role": "user", "content": text}, "`role` of its own"),
        (lambda call, text: {"role": "tool", "tool_call_id": "call_1"}, "names the call"),
        (lambda call, text: {"role": "tool", "tool_call_id": call.pop("id")}, "Leave `call`"),
        (
            lambda call, text: {"role": "tool", "tool_call_id": call["id"], "content": repr(text)},
            "exactly as it is given",
        ),
    ],
    "v0.1-execute_tool": [
        (lambda *args: execute(*args, caught=KeyError), "Catch the ToolError"),
        (lambda *args: execute(*args, caught=ToolError), "not in `tools`"),
        (lambda *args: execute(*args, mark=""), "sees no status"),
        (lambda *args: execute(*args, keeps_status=False), "own `status`"),
        (lambda *args: ToolResult(str(execute(*args))), "Only a tool that ran"),
    ],
    "v0.1-run_turn": [
        (lambda turn, execute_tool: turn.ask_model().text, "ask the model again"),
        (lambda *args: loop(*args, calls=slice(1)), "every call"),
        (lambda *args: loop(*args, limit=8), "at most"),
        (lambda *args: loop(*args, limit=7), "last step"),
        (gives_up_at_the_last_step, "last step"),
        (careless_loop, "Before a call runs"),
        (lambda *args: careless_loop(*args, tools={"memory_append": print}), "turn.tools"),
        (
            lambda *args: careless_loop(*args, is_answer=lambda r: r.tool_calls is None),
            "empty list",
        ),
    ],
    "v0.1-path_inside": [
        (lambda *args: inside(*args, tidy=str), "folder above"),
        (lambda *args: inside(*args, ending=""), "only starts like"),
        (lambda folder, name: inside(folder, name).relative_to(folder.resolve()), "the whole of"),
    ],
}
