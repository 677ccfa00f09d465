"""The functions that the learner writes in lab v0.2."""

from minilletta.core.errors import ToolError
from minilletta.course.checks.variety import VARIED, samples, words
from minilletta.course.exercise import Attempt, Function, Sheet, hints
from minilletta.layers.blocks import append_text, inject_memory, render_block, replace_text
from minilletta.store.records import Block

YOUR_TURN = Sheet("v0.2")


def expect_refusal(edit: Function, *args: str, advice: str) -> None:
    tried, wanted = Attempt(edit, *args, may_raise=(ToolError,)), "a ToolError is raised"
    tried.require(isinstance(tried.value, ToolError), advice, wanted)
    tried.require(str(tried.value).strip(), "Give the model a reason in the error.", wanted)


def expect_lines(edit: Function, *args: str, wanted: str, advice: str) -> None:
    tried = Attempt(edit, *args, may_raise=(ToolError,))
    tried.require(not isinstance(tried.value, ToolError), f"Do not refuse. {advice}", repr(wanted))
    tried.require(tried.returns(str, repr(wanted)).rstrip("\n") == wanted, advice, repr(wanted))


@YOUR_TURN.task(render_block, "Render a block", is_replaceable=True)
@hints(
    "Build a list of lines, and join them with '\\n'.",
    "Add the description's line only `if block.description`.",
    "`as_text(block.value, block.label) or EMPTY` gives the value's line in both cases.",
)
def check_render_block(render: Function) -> None:
    def expect(advice: str, label: str, value: str, description: str | None = None) -> None:
        block = Block(label=label, value=value, description=description)
        given = f"Block({label=}, {value=}, {description=})"
        Attempt(render, block, given=given).equals(render_block(block), advice)

    expect("Return one string of just three lines, with no break at its end.", "human", "- tea")
    expect("Make both tags from `block.label`.", "pets", "- a cat\n- 一只狗")
    expect("The description's line comes before the value.", "pets", "- a cat", "My animals.")
    expect("An empty description counts as none.", "pets", "- a cat", "")
    expect("An empty block shows EMPTY, so that the model knows it is empty.", "human", "")
    expect("Escape the value by `as_text`, with its own label.", "pets", "<b> </pets> <persona>")
    expect("The description needs `as_text` too.", "pets", "- a cat", "</description>")


@YOUR_TURN.task(inject_memory, "Put memory in the prompt", is_replaceable=True)
@hints(
    "There are two cases. `PLACEHOLDER in system` tells them apart.",
    "A string's own `replace` treats both of its arguments as plain text.",
)
def check_inject_memory(inject: Function) -> None:
    for system, memory, advice in [
        ("Be kind.\n{CORE_MEMORY}\nBe brief.", "tea", "Replace PLACEHOLDER, and add nothing else."),
        ("{CORE_MEMORY}\nBe brief.", "tea", "The placeholder may be at the very start."),
        ('Say {"a": 1}. {CORE_MEMORY}', "tea", "Other braces in the prompt stay as they are."),
        ("{CORE_MEMORY}", r"C:\new\1 {x}", "Memory is plain text, and must arrive unchanged."),
        ("Be kind.", "tea", "With no placeholder: the prompt, one empty line, and memory last."),
    ]:
        tried = Attempt(inject, system, memory, may_raise=(Exception,))
        tried.equals(inject_memory(system, memory), advice)


@YOUR_TURN.task(append_text, "Add a fact", is_replaceable=True)
@hints(
    "There are three cases: nothing to add, already there, and new.",
    "It is already there if `normal(content)` equals `normal(line)` for some line.",
    "Join the two with '\\n'. `strip` removes that again if the text was empty.",
)
def check_append_text(append: Function) -> None:
    for text, content, advice in [
        ("- tea", "- Oslo", "Put `content`, unchanged, on a line of its own at the end."),
        ("", "- tea", "In an empty block, the fact is the first line."),
        ("- tea\n- Oslo", "- tea", "That line is already there, so nothing changes."),
        ("- tea\n- Oslo", "- Oslo", "It is already there, in a later line. Look at every line."),
        ("- I like tea", "i like tea.", "It is the same line. Compare `normal` of each."),
        ("- I like teal", "- I like tea", "This is a new fact. Compare whole lines."),
    ]:
        expect_lines(append, text, content, wanted=append_text(text, content), advice=advice)
    advice = "Add no bullet before `content`, and no line break after it."
    Attempt(append, "- tea", "Oslo").equals("- tea\nOslo", advice)
    expect_refusal(append, "- tea", " ", advice="Spaces alone are blank too, so refuse.")


@YOUR_TURN.task(replace_text, "Correct a fact", is_replaceable=True)
@hints(
    "Start with `places = find_whole(text, old_text)`, and raise unless there is one.",
    "Join three parts: the text before that place, `new_text`, and the text after "
    "`places[0] + len(old_text)`.",
    "Last, drop the line that you have changed if its `line.strip(' -')` is empty.",
)
def check_replace_text(replace: Function) -> None:
    def expect(text: str, old: str, new: str, advice: str) -> None:
        expect_lines(replace, text, old, new, wanted=replace_text(text, old, new), advice=advice)

    expect("- I use npm\n- Oslo", "npm", "pnpm", "Change that place, and keep all the rest.")
    expect_refusal(replace, "- tea", "chai", "coffee", advice="It stands nowhere, so refuse.")
    advice = "It stands in two places. Refuse, and do not guess."
    expect_refusal(replace, "- tea at home\n- tea at work", "tea", "coffee", advice=advice)
    advice = "Two places in one line are still two, so refuse."
    expect_refusal(replace, "- tea, and more tea", "tea", "coffee", advice=advice)
    advice = "'tea' in 'team' does not count. Cut the text at the place that `find_whole` gives."
    expect("- My team\n- I like tea", "tea", "coffee", advice)
    advice = "When a whole fact is removed, its line goes too. Leave no gap, and no lone '-'."
    expect("- tea\n- Oslo\n- chess", "- Oslo", "", advice)
    expect("- tea\n- Oslo", "tea", "", advice)
    expect("- green tea\n- Oslo", "green ", "", "Only a part of this fact goes, so its line stays.")
    expect("- tea\n\n- Oslo\n- chess", "- chess", "", "Leave all the other lines as they are.")
    for rng in samples(5):
        new, *facts = words(rng, 5)
        expect("\n".join(f"- {fact}" for fact in facts), rng.choice(facts), new, VARIED)
