"""The functions that the learner writes in lab v0.1."""

from functools import partial
from pathlib import Path
from typing import Any

from minilletta.core.conversation import Conversation
from minilletta.core.errors import Status, ToolError
from minilletta.core.loop import run_turn
from minilletta.core.messages import Reply, ToolCall
from minilletta.core.tools import Tool, ToolResult, execute_tool, toolbox
from minilletta.core.turn import Turn
from minilletta.course.checks.variety import samples, words
from minilletta.course.exercise import Attempt, Function, Mistake, Sheet, hints
from minilletta.course.kit.lab import LabClock, scratch_folder
from minilletta.models.scripted import ScriptedModel

YOUR_TURN = Sheet("v0.1")


OUTCOMES: dict[str, tuple[str, Status]] = {
    "✓": ("Error: 0 is all that the file says.", "ok"),
    "✗": ("Error: that did not work.", "error"),
    "…": ("That waits for the user's approval.", "held"),
}


def result_message(call: dict[str, Any], text: str) -> dict[str, str]:
    """The message that gives the model `text` as the result of `call`."""
    return {"role": "tool", "tool_call_id": call["id"], "content": text}


def path_inside(folder: Path, name: str) -> Path:
    """The path of the file `name` in `folder`. A ToolError if it leads out of the folder."""
    path = (folder / name).resolve()
    if not path.is_relative_to(folder.resolve()):
        raise ToolError(f"{name} is outside the folder.")
    return path


@YOUR_TURN.task(result_message, "Answer a call")
@hints(
    "Return a dictionary with three keys: 'role', 'tool_call_id' and 'content'.",
    "The role is always 'tool'. The id is `call['id']`.",
)
def check_result_message(answer: Function) -> None:
    for rng in samples(3):
        id, name, text = words(rng, 3)
        call = {"id": f"call_{id}", "function": {"name": name, "arguments": "{}"}}
        before, wanted = repr(call), result_message(call, text)
        tried = Attempt(partial(answer, call, text), given=f"result_message({before}, {text!r})")
        advice = "Leave `call` as it is: it goes back to the server too."
        tried.require(repr(call) == before, advice, before, repr(call))
        message = tried.returns(dict, repr(wanted))
        for key, advice in [
            ("role", "A result has a `role` of its own, 'tool'."),
            ("tool_call_id", "`tool_call_id` names the call that is answered: use `call['id']`."),
            ("content", "The result's text goes under `content`, exactly as it is given."),
        ]:
            tried.require(message.get(key) == wanted[key], advice, repr(wanted))


@YOUR_TURN.task(execute_tool, "Run a tool", is_replaceable=True)
@hints(
    "Start with the good case: `ToolResult(tools[call.name].run(call.arguments))`.",
    "Before that, test `call.name not in tools`, and return a result that says so.",
    "Put the good case in a `try`. After `except ToolError as error`, return "
    "`ToolResult(f'Error: {error}', error.status)`.",
)
def check_execute_tool(execute: Function) -> None:
    ran = []

    def save(fact: str) -> str:
        ran.append(fact)
        if fact in ("secret", "rule"):
            error = ToolError(f"a {fact} needs care.")
            error.status = "held" if fact == "rule" else "error"
            raise error
        return f"Saved {fact}."

    def expect(name: str, arguments: dict[str, str], status: str, part: str, advice: str) -> None:
        ran.clear()
        call = ToolCall(name=name, arguments=arguments)
        given = f"the call {call}; the only tool is save(fact)"
        tried = Attempt(
            execute, call, toolbox([save]), given=given, may_raise=(ToolError, KeyError)
        )
        wanted = f"a ToolResult with {part!r} in its text, and the status {status!r}"
        tried.require(not isinstance(tried.value, Exception), f"That raised. {advice}", wanted)
        result = tried.returns(ToolResult, wanted)
        actual = f"{result!r}, with the status {result.status!r}"
        tried.require(part in result, advice, wanted, actual)
        advice = "Only a tool that ran is 'ok'. Pass on an error's own `status`, or give 'error'."
        tried.require(result.status == status, advice, wanted, actual)
        is_marked = result.startswith("Error:") == (status != "ok")
        advice = "The model sees no status, so the text of a failure starts with 'Error:'."
        tried.require(is_marked, advice, wanted, actual)
        tried.require(len(ran) <= 1, "Run the tool only once.", "one run", f"{len(ran)} runs")

    for fact in words(samples(1)[0], 2):
        advice = "Give `call.arguments` to the tool's `run`, and wrap what that returns."
        expect("save", {"fact": fact}, "ok", f"Saved {fact}.", advice)
    advice = "Catch the ToolError, and return its message and its status."
    expect("save", {"fact": "secret"}, "error", "needs care", advice)
    expect("save", {"text": "tea"}, "error", "bad arguments", advice)
    expect("save", {"fact": "rule"}, "held", "needs care", advice)
    expect("erase", {}, "error", "erase", "If a name is not in `tools`, say which in the result.")


def try_loop(loop: Function, script: str, max_steps: int = 8) -> tuple[Attempt, Turn]:
    """Run a loop. Each word of `script` is a reply, and each mark in it the outcome of a call."""

    def execute_tool(call: ToolCall, tools: dict[str, Tool]) -> ToolResult:
        if tools != turn.tools:
            raise Mistake("Run each call with this turn's own tools, `turn.tools`.")
        if call not in [event.detail for event in turn.events if event.kind == "tool_call"]:
            raise Mistake(
                'Before a call runs, report it: `turn.emit("tool_call", str(call), call)`.'
            )
        return ToolResult(*OUTCOMES[call.arguments["outcome"]])

    def work(mark: str) -> ToolCall:
        return ToolCall(name="work", arguments={"outcome": mark})

    replies = [
        Reply("".join(filter(str.isalpha, step)), [work(mark) for mark in step if mark in OUTCOMES])
        for step in script.split()
    ]
    conversation = Conversation("check", LabClock())
    conversation.add("user", "Go.")
    model = ScriptedModel(*replies, *["Done."] * max_steps)  # enough for a loop that goes on
    turn = Turn(conversation, model, "", {}, max_steps=max_steps)
    given = f"the model's replies: {', '.join([*script.split(), repr('Done.')])}; {max_steps=}"
    for mark, (_, status) in OUTCOMES.items():
        if mark in script:
            given += f"\n{mark} is a call whose result has the status {status!r}"
    return Attempt(loop, turn, execute_tool, given=given), turn


def check_record(tried: Attempt, turn: Turn) -> None:
    """What a loop leaves behind matters as much as what it returns."""
    log = turn.conversation.messages()
    calls = [call for reply in turn.replies for call in reply.tool_calls]
    results = [(call.id, OUTCOMES[call.arguments["outcome"]][0]) for call in calls]
    logged = [(message.tool_call_id, message.content) for message in log if message.role == "tool"]
    advice = "Run every call of every reply, and give each result to `turn.add_result`."
    tried.require(logged == results, advice, f"these results logged: {results}", str(logged))
    answers = [message.content for message in log if message.is_answer]
    advice = "Log the answer once: `turn.say` logs your own words, and `ask_model` the model's."
    tried.require(answers == [tried.value], advice, f"logged: {[tried.value]}", str(answers))


def expect_answer(loop: Function, script: str, answer: str, steps: int, advice: str) -> None:
    tried, turn = try_loop(loop, script)
    wanted = f"{answer!r} after {steps} steps"
    actual = f"{tried.returns(str, wanted)!r} after {turn.steps} steps"
    tried.require(actual == wanted, advice, wanted, actual)
    check_record(tried, turn)


@YOUR_TURN.task(run_turn, "The loop", is_replaceable=True)
@hints(
    "Write a `for` over `range(turn.max_steps)`. Each round starts with `ask_model`.",
    "If `reply.tool_calls` is empty, return `reply.text`. Otherwise loop over the calls.",
    "For each call: emit it, execute it, and add its result. After the outer loop, "
    "return `turn.say(...)`.",
)
def check_run_turn(loop: Function) -> None:
    for script, advice in [
        ("", "Return the text of the first reply whose `tool_calls` is an empty list."),
        ("✓", "After the tools have run, ask the model again: it has not seen the results."),
        ("✗ ✓✓✓ ✓", "Go on until a reply has no calls, even after a call has failed."),
        ("Wait✓", "A reply may have both text and calls. Then it is not yet the answer."),
        ("✓ " * 7, "The model gets all of `turn.max_steps`, and may answer in the last step."),
    ]:
        expect_answer(loop, script, "Done.", len(script.split()) + 1, advice)
    for limit in (2, 5):
        tried, turn = try_loop(loop, "✓ " * 6, limit)
        wanted = f"words of your own after {limit} steps"
        actual = f"{tried.returns(str, wanted)!r} after {turn.steps} steps"
        advice = "Ask the model at most `turn.max_steps` times, and then tell the user so."
        tried.require(turn.steps == limit and tried.value, advice, wanted, actual)
        check_record(tried, turn)


@YOUR_TURN.task(path_inside, "Stay in the folder")
@hints(
    "First find where the name really leads: `(folder / name).resolve()`.",
    "Then ask that path whether it `is_relative_to(folder.resolve())`. If not, raise.",
)
def check_path_inside(answer: Function) -> None:
    folder = scratch_folder() / "notes"
    (folder / "old").mkdir(parents=True)

    def attempt(name: str, shown: str = "") -> Attempt:
        given = f"the folder notes, and the name {shown or repr(name)}"
        return Attempt(answer, folder, name, given=given, may_raise=(ToolError,))

    for name, advice in [
        ("plan.txt", "The path to judge, and to return, is the whole of `folder / name`."),
        ("old/may.txt", "A file in a folder below is inside too."),
        ("old/../wait..txt", "This has dots, and still ends inside. Look at where it leads."),
    ]:
        tried, path = attempt(name), (folder / name).resolve()
        wanted = f"the Path of notes/{path.relative_to(folder).as_posix()}"
        tried.require(not isinstance(tried.value, ToolError), advice, wanted)
        tried.require(tried.returns(Path, wanted).resolve() == path, advice, wanted)
    indirect = folder / "old" / ".."
    given = "the folder notes/old/.., and the name 'plan.txt'"
    tried = Attempt(answer, indirect, "plan.txt", given=given, may_raise=(ToolError,))
    tried.require(isinstance(tried.value, Path), "Resolve the folder too.", "notes/plan.txt")
    for tried, advice in [
        (attempt("../diary.txt"), "`..` is the folder above. `resolve()` shows where it leads."),
        (attempt("../notes-2/a.txt"), "notes-2 only starts like notes. Compare paths, not text."),
        (
            attempt(str(folder.with_name("diary.txt")), "of a file beside it, as a whole path"),
            "`folder / name` drops the folder when the name is a whole path.",
        ),
    ]:
        tried.require(isinstance(tried.value, ToolError), advice, "a ToolError is raised")
