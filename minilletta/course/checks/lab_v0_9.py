"""The functions that the learner writes in lab v0.9."""

from collections.abc import Callable
from typing import Any

from minilletta.core.messages import Reply, ToolCall
from minilletta.core.tools import execute_tool
from minilletta.course.checks.variety import VARIED, samples, words
from minilletta.course.exercise import Attempt, task
from minilletta.course.kit.lab import lab_agent
from minilletta.layers.asking import read_answer
from minilletta.layers.blocks import Blocks
from minilletta.layers.questions import FACT, FORGET
from minilletta.layers.trial import is_right_call
from minilletta.models.mock import MockModel
from minilletta.store.records import Block

Answer = Callable[..., Any]
Pick = Callable[[list[str]], str | None]
Confirm = Callable[[str], bool]
SLIPS = "Does your slice include the last }? Is `normal` on both sides of the comparison?"


def find_old_line(lines: list[str], pick: Pick, confirm: Confirm, at_once: int) -> str | None:
    """A line that the model picks from a few, and then confirms; None if there is none."""
    for start in range(0, len(lines), at_once):
        line = pick(lines[start : start + at_once])
        if line is not None and confirm(line):
            return line
    return None


def call_for(label: str, sentence: str, old: str | None, day: str) -> ToolCall | None:
    """The edit of `human` that a sentence with this label needs; None if it needs none."""
    note = f'"{sentence}" ({day})'
    if label == FACT and old is None:
        return ToolCall(name="memory_append", arguments={"label": "human", "content": f"- {note}"})
    if label in (FACT, FORGET) and old is not None:
        arguments = {"label": "human", "old_text": old, "new_text": note if label == FACT else ""}
        return ToolCall(name="memory_replace", arguments=arguments)
    return None


def check_read_answer(read: Answer) -> None:
    def expect(text: str, values: list[str] | None, advice: str) -> None:
        spelling = (
            [value.lower() for value in values or ["?"]],
            "Spell the choice as `choices` does.",
        )
        Attempt(read, text, ["topic", "same"], ["Yes", "No"]).equals(values, advice, spelling)

    good = '{"topic": "home", "same": "Yes"}'
    expect(good, ["home", "Yes"], f"This reply is good, so return its values. {SLIPS}")
    expect('{"same": "No", "topic": "茶"}', ["茶", "No"], "Follow the order of `fields`.")
    expect(f"Sure!\n```json\n{good}\n```", ["home", "Yes"], "Read from the first { to the last }.")
    expect('{"topic": "Home", "same": "yes"}', ["home", "Yes"], "Compare by `normal`.")
    expect('{"topic": "home", "same": "Maybe"}', None, "The last value is not one of the choices.")
    expect('{"same": "Yes"}', None, "A field is missing.")
    expect('{"topic": 3, "same": "Yes"}', None, "A value that is not a string is no answer.")
    for text in ("Yes", good[:-4], "{topic: home}", ""):
        expect(text, None, "This is not JSON, so the model has not answered.")
    for rng in samples():
        topic, same = words(rng, 1)[0], rng.choice(["Yes", "No"])
        expect(f'{{"same": "{same}", "topic": "{topic}"}}', [topic, same], VARIED)


def check_find_old_line(find: Answer) -> None:
    def expect(lines: list[str], picks: list[str], confirms: list[str], advice: str) -> None:
        asked: list[list[str]] = []
        confirming: list[str] = []

        def pick(few: list[str]) -> str | None:
            asked.append(list(few))
            return next((line for line in few if line in picks), None)

        def confirm(line: str) -> bool:
            confirming.append(line)
            return line in confirms

        given = f"lines={lines}, at_once=3\nThe model would pick {picks}, and confirm {confirms}."
        tried = Attempt(find, lines, pick, confirm, 3, given=given)
        groups = [lines[start : start + 3] for start in range(0, len(lines), 3)]
        rule = "Show `pick` the lines in groups of `at_once`. Only the last group may be shorter."
        tried.require(all(few in groups for few in asked), rule, str(groups), str(asked))
        rule = "Ask `confirm` only about a line that was picked. `pick` may return None."
        tried.require(all(x in picks for x in confirming), rule, str(picks), str(confirming))
        tried.equals(next((line for line in picks if line in confirms), None), advice)

    seven = list("ABCDEFG")
    expect(seven[:3], ["B"], ["B"], "Return the line that is picked and confirmed.")
    expect(seven[:3], ["B"], [], "A pick alone is not enough. It must be confirmed.")
    expect(seven[:3], [], ["B"], "With no pick, there is no old line.")
    expect(seven, ["G"], ["G"], "Every line must be shown to `pick`, the last ones too.")
    expect(seven, ["A", "F"], ["F"], "If a pick is not confirmed, go on with the other lines.")
    expect([], [], [], "An empty memory has no old line.")
    for rng in samples():
        lines = words(rng, rng.randint(1, 10))
        expect(lines, picks := [rng.choice(lines)], rng.choice([picks, []]), VARIED)


def check_call_for(answer: Answer) -> None:
    agent = lab_agent("v0.2", model=MockModel())

    def expect(label: str, said: str, old: str | None, after: list[str], advice: str) -> None:
        agent.layer(Blocks).put(Block(label="human", value="- Is 30.\n- Lives in Cork."))
        tried = Attempt(answer, label, said, old, "2026-03-02")
        tried.given += "\nhuman holds:\n- Is 30.\n- Lives in Cork."
        if tried.value is not None:
            result = execute_tool(tried.returns(ToolCall, "a ToolCall, or None"), agent.tools)
            tried.require(not result.startswith("Error"), advice, "a call that works", result)
        else:
            advice = f"Your function returned None for the label {label!r}. {advice}"
        [human] = [block.value for block in agent.layer(Blocks).blocks() if block.label == "human"]
        tried.require(human == "\n".join(after), advice, "\n".join(after), human)

    known, cork = ["- Is 30.", "- Lives in Cork."], "Lives in Cork."
    for said in ("We moved.", *words(samples(1)[0], 1)):
        line = f'- "{said}" (2026-03-02)'
        expect(FACT, said, None, [*known, line], "A new fact is a new line, in the form shown.")
        expect(FACT, said, cork, [known[0], line], "This fact takes the place of the old line.")
    expect(FORGET, "Forget my town.", cork, known[:1], "Remove the old line, and save nothing.")
    expect(FORGET, "Forget my dog.", None, known, "No line is meant, so nothing changes.")
    for old in (None, cork):
        expect("small talk", "Nice day.", old, known, "Any other label changes nothing.")


def check_right_call(is_right: Answer) -> None:
    def expect(
        reply: Reply, tool: str | None, right: bool, advice: str, word: str = "figs"
    ) -> None:
        wanted = {"label": "human", "content": word} if tool else {}
        calls = [str(call) for call in reply.tool_calls]
        given = f"text={reply.text!r}, calls={calls}\ntool={tool!r}, wanted={wanted}"
        tried = Attempt(is_right, reply, tool, wanted, given=given)
        tried.returns(bool, str(right))
        tried.equals(right, advice)

    def calling(name: str = "save", times: int = 1, **arguments: str) -> Reply:
        return Reply("", [ToolCall(name=name, arguments={"label": "human"} | arguments)] * times)

    figs = calling(content="Grows figs.")
    expect(figs, "save", True, "An argument must hold the wanted word, and may hold more.")
    for text, word in ("FIGS", "figs"), ("figs", "Figs"):
        expect(calling(content=text), "save", True, "Put both texts in lower case.", word)
    expect(calling(content="Grows kale."), "save", False, "Check every wanted word.")
    expect(calling(text="figs"), "save", False, "The word must be in the argument of that name.")
    expect(calling("search", content="figs"), "save", False, "This is another tool.")
    expect(calling(times=2, content="figs"), "save", False, "There must be exactly one call.")
    expect(Reply("I have saved the figs."), "save", False, "Words save nothing.")
    expect(Reply("Hello."), None, True, "No call was needed, and none was made.")
    expect(Reply("Hello.", figs.tool_calls), None, False, "No call was needed.")
    expect(Reply(" "), None, False, "An empty reply is no answer.")


YOUR_TURN = [
    task(
        "v0.9",
        read_answer,
        "Check a reply",
        check_read_answer,
        (
            'The JSON is `text[text.index("{") : text.rindex("}") + 1]`.',
            "A dictionary from `normal(choice)` to `choice` finds the right spelling.",
            "Put it all in one `try`. Return None for a ValueError, a KeyError or a TypeError.",
        ),
    ),
    task(
        "v0.9",
        find_old_line,
        "Find the old line",
        check_find_old_line,
        (
            "`range(0, len(lines), at_once)` gives the start of each group of lines.",
            "Return inside the loop only if there is a pick, and `confirm` agrees.",
        ),
    ),
    task(
        "v0.9",
        call_for,
        "Make the call",
        check_call_for,
        (
            'A call is `ToolCall(name="memory_append", arguments={"label": "human", ...})`.',
            "`old` has no dash. The dash stays in memory, so `new_text` needs none.",
        ),
    ),
    task(
        "v0.9",
        is_right_call,
        "Judge a step of the trial",
        check_right_call,
        (
            "Deal first with a `tool` of None. Then compare the list of the calls' names.",
            'An argument may be missing: use `str(call.arguments.get(name, "")).lower()`.',
        ),
    ),
]
