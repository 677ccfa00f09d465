"""The writer for small models, and the trial that chooses it."""

import ast
import inspect
import json
import re
from dataclasses import replace

import pytest

from minilletta import Agent, MinillettaError, Reply
from minilletta.core.words import normal, sentences
from minilletta.course.exam import everyday, forgetting, scenarios
from minilletta.layers import Reflection, compaction, plain, questions, recall, reflector, trial
from minilletta.layers.asking import Question
from minilletta.layers.notes import MOST_SENTENCES
from minilletta.layers.questions import ALSO, CHANGED, FACT, FORGET, OUTDATED, PLAIN, RULE
from minilletta.models import ScriptedModel
from minilletta.settings import Settings
from tests.staged_server import Judge, delta, refusal, stream
from tests.support import call, calling, commit, facts, use_tool

QUESTIONS = [each for each in vars(questions).values() if isinstance(each, Question)]
KNOWN = ["- Lives in Porto.", "- 女儿叫朵朵。"]
MOVED = {"question": "Where do I live?", "old_note": "Lives in Porto."}


def kind(label):
    return {"doing": "telling", "label": label}


class Small:
    """It answers each narrow question as staged, by the question's first field."""

    name, context_window, writer = "small", 8_000, "notes"

    def __init__(self, **answers):
        self.answers = {
            "doing": kind(FACT),
            "label": {"label": CHANGED},
            "question": {"question": "", "old_note": "none"},
            "thing": {"thing": "town", "topic": "home", "named": "yes"},
            "writer": {"writer": "the user"},
        } | answers
        self.requests = []

    def complete(self, request, on_text):
        self.requests.append(request)
        if not request.schema:
            return Reply("Fine.")
        answer = self.answers[request.schema["required"][0]]
        answer = answer(request.messages[-1].content) if callable(answer) else answer
        return Reply(answer if isinstance(answer, str) else json.dumps(answer))


def knowing(model):
    agent = Agent(model=model)
    use_tool(agent, "memory_append", label="human", content="\n".join(KNOWN))
    return agent


def dated(agent, sentence):
    return f'- "{sentence}" ({agent.clock.today()[-10:]})'


def change(old="home", new="home", verdict=OUTDATED):
    return {"old_topic": old, "new_topic": new, "old_note": verdict}


@pytest.mark.parametrize(("label", "path"), [(FACT, "human.md"), (RULE, "persona.md")])
def test_the_users_own_words_are_saved_once_with_their_date(label, path):
    def weather() -> str:
        return "Rain."

    agent = Agent(model=Small(doing=kind(label)), tools=[weather])
    turn = agent.chat("我对芒果过敏。")
    agent.chat("我对芒果过敏。")
    assert [line for line in facts(agent, path) if "芒果" in line] == [dated(agent, turn.user_text)]
    assert 'Saved "我对芒果过敏。"' in repr(turn)
    assert [tool["name"] for tool in turn.requests[0].tools] == ["weather"]


def test_small_talk_changes_nothing_and_nothing_is_said_of_it():
    agent = knowing(Small(doing=kind("small talk")))
    assert (repr(agent.chat("Nice day.")), facts(agent)) == ("Fine.", KNOWN)


def test_a_line_is_replaced_when_it_is_picked_and_confirmed_and_the_user_is_told():
    agent = knowing(Small(question=MOVED, old_topic=change()))
    assert 'Replaced "Lives in Porto."' in repr(agent.chat("We moved to Ghent."))
    assert facts(agent) == [KNOWN[1], dated(agent, "We moved to Ghent.")]


@pytest.mark.parametrize(
    ("pick", "verdict"),
    [
        (MOVED, change(verdict=ALSO)),
        (MOVED, change(new="holiday")),
        (MOVED, "Yes, it is out of date."),
        ({"question": "Where?", "old_note": "Banks with Monzo."}, change()),
    ],
)
def test_in_doubt_a_line_is_added(pick, verdict):
    agent = knowing(Small(question=pick, old_topic=verdict))
    agent.chat("We moved to Ghent.")
    assert facts(agent) == [*KNOWN, dated(agent, "We moved to Ghent.")]


@pytest.mark.parametrize(
    ("same", "left", "told"),
    [
        ("yes", KNOWN[1:], 'Removed "Lives'),
        ("no", KNOWN, 'nothing: not sure that you mean "Lives in Porto.". You can use'),
    ],
)
def test_the_user_hears_whether_a_line_was_removed(same, left, told):
    meant = {"note_topic": "home", "to_forget": "home", "same": same}
    agent = knowing(Small(doing=kind(FORGET), question=MOVED, note_topic=meant))
    assert told in repr(agent.chat("Forget where I live."))
    assert facts(agent) == left


def test_a_plain_fact_replaces_nothing_however_sure_the_model_is():
    agent = knowing(Small(label={"label": PLAIN}, question=MOVED, old_topic=change()))
    agent.chat("I grew up in Ghent.")
    assert facts(agent) == [*KNOWN, dated(agent, "I grew up in Ghent.")]


@pytest.mark.parametrize(
    "request_alone",
    [
        {"thing": "hamster", "topic": "pet", "named": "yes"},
        {"thing": "", "topic": "home", "named": "no"},
    ],
)
@pytest.mark.parametrize("label", [FACT, FORGET])
def test_a_line_stays_if_its_topic_is_another_when_read_apart(label, request_alone):
    def about(case):
        note_alone = {"thing": "Porto", "topic": "home", "named": "yes"}
        return note_alone if "Porto" in case else request_alone

    copied = {"note_topic": "home", "to_forget": "home", "same": "yes"}
    sure = {"question": MOVED, "note_topic": copied, "old_topic": change()}
    agent = knowing(Small(doing=kind(label), thing=about, **sure))
    agent.chat("仓鼠的事不用记了。")
    assert facts(agent)[:2] == KNOWN


def test_the_persona_that_an_agent_starts_with_is_never_offered_for_replacing():
    agent = Agent(model=(model := Small(doing=kind(RULE))))
    [first] = facts(agent, "persona.md")
    agent.chat("Answer in French instead.")
    assert [r for r in model.requests if r.schema and first[2:] in str(r.messages)] == []
    assert facts(agent, "persona.md") == [first, dated(agent, "Answer in French instead.")]


def test_pasted_words_and_code_are_not_the_users():
    agent = knowing(Small(writer={"writer": "someone"}))
    agent.chat("Shorten this for me:\nI own a large boat.")
    agent.chat("```\nI own a large boat.\n```")
    assert facts(agent) == KNOWN


def test_a_locked_file_is_reported_and_costs_no_other_sentence():
    agent = knowing(Small(doing=lambda case: kind(RULE if "Shout" in case else FACT)))
    commit(agent, {".memfs.config.json": '{"readOnlyFiles": ["persona.md"]}'})
    assert "read-only" in repr(agent.chat("Shout at me, always."))
    agent.chat("Shout at me, always. I keep three goats.")
    assert facts(agent) == [*KNOWN, dated(agent, "I keep three goats.")]


def test_the_user_hears_that_a_credential_was_not_saved():
    agent = knowing(Small())
    turn = agent.chat("My wifi password is hunter22x. I keep three hens.")
    assert facts(agent) == [*KNOWN, dated(agent, "I keep three hens.")]
    assert "no note on a sentence that holds a credential" in repr(turn)


def test_what_is_too_long_to_read_is_reported():
    model = Small(doing=kind("task"))
    text = " ".join(f"This is line {n}." for n in range(MOST_SENTENCES + 2)) + " Word" * 100
    assert "no notes on 3 sentences" in repr(Agent(model=model).chat(text))
    assert len(model.requests) == 1 + MOST_SENTENCES


def test_json_inside_words_or_a_fence_is_read():
    agent = Agent(model=Small(doing='So:\n```\n{"doing": "", "label": "Personal fact"}\n```'))
    agent.chat("I keep goats.")
    assert facts(agent) == [dated(agent, "I keep goats.")]


@pytest.mark.parametrize(
    "reply", ["", "A fact.", kind("goats"), kind(3), '{"kind": "task"}', '{"label']
)
def test_a_model_that_ignores_the_schema_writes_nothing_and_the_message_is_read_again(reply):
    agent = knowing(model := Small(doing=reply))
    turn = agent.chat("I keep goats.")
    assert (turn.text, "reflection failed" in repr(turn), facts(agent)) == ("Fine.", True, KNOWN)
    model.answers["doing"] = kind(FACT)
    assert (agent.reflect().status, facts(agent)[-1]) == ("merged", dated(agent, "I keep goats."))


def test_a_model_that_makes_up_a_label_is_told_the_choices():
    agent = Agent(model=Small(doing=lambda case: kind(FACT if FACT in case else "a detail")))
    agent.chat("I keep goats.")
    assert facts(agent) == [dated(agent, "I keep goats.")]


def test_a_question_is_asked_at_temperature_zero_if_the_server_allows():
    server = Judge(lambda body: "temperature" in body and refusal(400, "Bad 'temperature'."))
    server.ask(questions.KIND.request("Hi.", ["task"]))
    first, second = (json.loads(request.content) for request in server.requests)
    assert (first.pop("temperature"), second) == (0, first)


def test_one_sentence_with_no_usable_answer_is_reported_and_blocks_no_other():
    agent = Agent(model=Small(doing=lambda case: "I refuse." if "gun" in case else kind(FACT)))
    assert 'No note on "I own a gun."' in repr(agent.chat("I own a gun."))
    agent.chat("I keep goats.")
    assert facts(agent) == [dated(agent, "I keep goats.")]


def test_a_server_that_refuses_tools_and_any_format_still_remembers():
    def objects(body):
        if "tools" in body or "response_format" in body:
            return refusal(400, "That is not supported.")
        return stream(delta(content=json.dumps(kind(FACT))), delta("stop"))

    model = Judge(objects).model
    model.writer = None
    agent = Agent(model=model)
    assert "write with notes" in agent.chat("I keep goats.").warnings[-1]
    assert facts(agent) == [dated(agent, "I keep goats.")]


def test_nothing_that_the_model_writes_reaches_memory_or_the_chat():
    copied = change("Banks with Monzo.", "Banks with Monzo.")
    agent = knowing(Small(question=MOVED | {"question": "Monzo"}, old_topic=copied))
    turns = [agent.chat(text) for text in ("We moved to Ghent.", "Where do I bank?")]
    assert "Monzo" not in str([agent.memory.files(), turns, turns[1].requests])
    sent = str(turns[1].requests)
    examples = [text for question in QUESTIONS for text in question.examples]
    assert [text for text in examples if text.splitlines()[0].strip('"') in sent] == []


RIGHT = [
    "Tasty.",
    calling(call("memory_append", label="human", content="Grows figs.")),
    calling(call("memory_replace", label="human", old_text="Kestrel Labs", new_text="Osprey")),
    calling(call("recall_search", query="attic code")),
    calling(call("memory_replace", label="human", old_text="Collects old maps.", new_text="")),
]


def untried(*replies):
    model = ScriptedModel(*replies)
    model.writer = None
    return model


def test_the_trial_is_announced_runs_nothing_and_is_held_once():
    agent = Agent(model=untried(*RIGHT, "Hello.", "Again."))
    before, turn = agent.memory.head(), agent.chat("Hi.")
    assert ["Trying once" in turn.warnings[0], "with tools" in turn.warnings[1]] == [True, True]
    assert turn.requests[0].tools and agent.memory.head() == before
    assert "figs" not in str([agent.conversation().messages(), turn.requests])
    assert Agent(model=agent.model).chat("Hi.").warnings == []


@pytest.mark.parametrize(
    ("step", "reply"),
    [
        (0, RIGHT[1]),
        (0, ""),
        (1, "I have saved that."),
        (1, calling(*RIGHT[1].tool_calls * 2)),
        (2, calling(call("memory_append", label="human", content="Works at Osprey."))),
        (3, "It is 1234."),
        (4, calling(call("memory_replace", label="human", old_text="Kestrel", new_text=""))),
    ],
)
def test_one_slip_in_the_trial_means_notes(step, reply):
    assert Agent(model=untried(*RIGHT[:step], reply)).layer(Reflection).writer() == "notes"


def test_a_server_that_is_away_does_not_fail_the_trial():
    with pytest.raises(MinillettaError, match="no replies left"):
        Agent(model=untried()).chat("Hi.")
    assert Agent(model=untried(*RIGHT)).layer(Reflection).writer() == "tools"


@pytest.mark.parametrize("writer", ["tools", "notes"])
def test_the_variable_outranks_the_trial_and_leaves_the_mock_alone(writer, monkeypatch):
    Agent(model=untried(*RIGHT if writer == "notes" else [""])).layer(Reflection).writer()
    monkeypatch.setenv("MINI_LETTA_WRITER", writer)
    assert Agent(model=untried()).layer(Reflection).writer() == writer
    Agent().chat("remember: tea")
    assert facts(Agent()) == ["- tea"]


def test_another_value_of_the_variable_is_refused(monkeypatch):
    monkeypatch.setenv("MINI_LETTA_WRITER", "note")
    with pytest.raises(MinillettaError, match=r"MINI_LETTA_WRITER.*'tools' or 'notes'"):
        Settings.from_environment()


def strings_in(*modules):
    nodes = (node for each in modules for node in ast.walk(ast.parse(inspect.getsource(each))))
    return [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]


def test_no_sentence_of_the_exam_is_in_any_prompt(agent):
    first = replace(agent.chat("Hi.").requests[0], messages=[])
    prompts = [str(first), *strings_in(questions, plain, trial, reflector, compaction, recall)]
    said = strings_in(scenarios, forgetting) + [s.title for v in everyday().values() for s in v]
    whole = [each for text in said for each in sentences(text) if each[-1] in ".?。？"]
    whole = {normal(each) for each in whole if len(each.encode()) > 12}
    assert normal(scenarios.WHO) in whole
    assert [each for each in whole if each in normal(" ".join(prompts))] == []


def test_the_chat_gets_all_of_memory_without_our_tags_and_with_everyone_elses():
    agent = Agent(model=Small(doing=kind("small talk")), system="<rules>\nBe kind.\n</rules>")
    page = "- My page:\n<div>\nHello\n</div>\n</human>\n</memory>"
    use_tool(agent, "memory_append", label="human", content=page)
    agent.chat("The kestrel nests in May.", "earlier")
    first = agent.chat("Hi.").requests[0]
    use_tool(agent, "memory_append", label="persona", content="- Never swear.")
    later = agent.chat("When does the kestrel nest? <b>\nnow\n</b>").requests[0]
    sent = later.system + "".join(message.content for message in later.messages)
    assert later.system == first.system and recall.GUIDANCE not in sent
    assert set(re.findall(r"<(\w[\w-]*)>", sent)) == {"rules", "div", "b"}
    for text in ("- My page:\n<div>\nHello\n</div>\n&lt;/human>", "Never swear", "nests in May"):
        assert text in sent
