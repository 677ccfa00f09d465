"""What a turn is shown before the model has asked for anything."""

import pytest

from minilletta import Agent
from minilletta.core.errors import Rejected
from minilletta.core.messages import Message
from minilletta.course.kit.locomo import Sample
from minilletta.layers import Recall
from minilletta.models.mock import MockModel
from minilletta.models.scripted import ScriptedModel
from tests.support import call, calling, commit, note, use_tool

HOTEL = "We stay at the hotel Aurora in Lisbon."


@pytest.fixture
def agent(home):
    return Agent(home, version="v0.5")


def shown(agent, text, conversation="new"):
    return "\n".join(agent.chat(text, conversation).shown)


def with_past(agent, *texts):
    roles = ("user", "assistant")
    log = [Message(id=str(n), role=roles[n % 2], content=text) for n, text in enumerate(texts)]
    return Sample({"past": log}, []).write_logs(agent)


@pytest.mark.parametrize("options", [{"version": "v0.5"}, {"version": "v0.1", "layers": [Recall]}])
def test_a_dated_quotation_comes_just_before_the_message_for_one_turn(home, options):
    agent = Agent(home, **options)
    said = agent.chat(HOTEL, "monday").message
    turn = agent.chat("Which hotel did I book?", "friday")
    *_, quoted, asked = turn.requests[0].messages
    assert f"[{agent.clock.local(said.created_at)} monday] user: {HOTEL}" in quoted.content
    assert asked.content == turn.user_text and "recall" in [event.kind for event in turn.events]
    assert "Aurora" not in str(agent.chat("Thanks!", "friday").requests[0])


@pytest.mark.parametrize(
    "text", ["Hello!", "Hi, how are you?", "Good morning", "你好", "Do you remember my zebra?", "?"]
)
def test_small_talk_and_what_was_never_said_get_nothing(agent, text):
    with_past(agent, "Hello! Hi, good morning. I am Ann.", "你好，安。", "remember: I like tea")
    assert shown(agent, text) == ""


def test_a_word_that_is_everywhere_is_no_match_but_two_together_are(agent):
    with_past(
        agent,
        *(f"The {word} number {n}." for word in ("red", "van") for n in range(60)),
        "The red van.",
    )
    assert shown(agent, "What about the van?", "a") == ""
    assert "The red van." in shown(agent, "Where is the red van?", "b")


@pytest.mark.parametrize(
    ("said", "task"),
    [
        ("Our landlord is Farid.", "Draft a letter to the landlord about the roof."),
        ("我们的房东姓范。", "给房东写一封关于屋顶的信"),
    ],
)
def test_one_rare_word_of_a_task_is_a_match(agent, said, task):
    assert said in shown(with_past(agent, said), task)


def test_what_is_in_context_is_not_shown_again(agent):
    agent.chat(HOTEL, "new")
    assert shown(agent, "Which hotel?") == ""


def test_an_answer_is_shown_in_place_of_its_question(agent):
    with_past(agent, "It rains.", "What is your dog called?", "Biscuit.", "Lovely.")
    assert shown(agent, "What is my dog called?").splitlines()[1:] == ["[past] user: Biscuit."]


def test_a_tools_result_is_never_shown(home):
    def weather() -> str:
        return "Hail in Oslo."

    model = ScriptedModel(calling(call("weather")), "Done.", "No idea.")
    agent = Agent(home, version="v0.5", model=model, tools=[weather])
    agent.chat("Look outside.")
    assert shown(agent, "Is there hail in Oslo?") == ""


def test_quotations_are_concealed_before_they_are_cut(agent):
    secret = "otter" * 200
    with_past(agent, f"The gate code is {secret}")
    agent.conceal = lambda text: text.replace(secret, "[hidden]")
    for text in (shown(agent, "The gate code?"), use_tool(agent, "recall_search", query="gate")):
        assert "[hidden]" in text and "otter" not in text


def test_a_removed_line_is_not_pushed_back_until_it_is_said_again(agent):
    for text in ("remember: I eat meat", "who am I", "forget that I eat meat"):
        agent.chat(text)
    assert shown(agent, "Do I eat meat?", "a") == ""
    assert "remember: I eat meat" in use_tool(agent, "recall_search", query="meat", limit=20)
    agent.chat("I never eat meat now.")
    assert "I never eat meat now." in shown(agent, "Do I eat meat?", "b")


@pytest.mark.parametrize(
    ("line", "other", "question"),
    [
        ("I eat meat", "I never eat meat now.", "Do I eat meat?"),
        ("I have a dog", "I still love dogs.", "Do I love dogs?"),
        ("我喜欢猫", "我不喜欢猫了。", "我喜欢猫吗？"),
    ],
)
def test_a_message_that_only_resembles_a_removed_line_is_shown(agent, line, other, question):
    agent.chat(f"remember: {line}")
    agent.conversation().add("user", other)
    agent.chat(f"forget that {line}")
    _, quoted = shown(agent, question).splitlines()
    assert quoted.endswith(f"user: {other}")


def test_a_reworded_lines_source_and_the_replies_are_not_shown(home):
    save = call("memory_append", label="human", content="- Has diabetes")
    drop = call("memory_replace", label="human", old_text="- Has diabetes", new_text="")
    replies = calling(save), "Noted: diabetic.", calling(drop), "Not diabetic, then.", "No idea."
    agent = Agent(home, version="v0.5", model=ScriptedModel(*replies))
    agent.chat("I'm diabetic.")
    agent.chat("Do not store that I am diabetic.")
    assert len(agent.search("diabetic", limit=9)) >= 4
    assert shown(agent, "Am I diabetic?") == ""


def test_a_line_with_no_recorded_source_hides_only_that_very_sentence(agent):
    agent.conversation().add("user", "I eat meat. I buy meat at Moe's.")
    commit(agent, {"diet.md": note("- I eat meat")})
    agent.memory.revert("HEAD")
    assert shown(agent, "Where is meat from?").endswith("user: [removed] I buy meat at Moe's.")


def test_lines_of_deferred_files_are_found_both_ways_and_follow_edits(agent):
    commit(agent, {"trips/MEMORY.md": "- [a](a.md)\n", "trips/a.md": note("- Gate code 4815")})
    assert "[memory/trips/a.md] memory: - Gate code 4815" in shown(agent, "The gate code?", "a")
    commit(agent, {"trips/a.md": note("- Gate code 1623")})
    result = use_tool(agent, "recall_search", query="gate code")
    assert "1623" in result and "4815" not in result
    assert agent.search("1623") == []
    assert "1623" in use_tool(agent, "memory_read", path="memory/trips/a.md")


@pytest.mark.parametrize("window", [900, 1200, 32_000])
def test_quotations_take_a_small_share_of_any_window(home, window):
    agent = Agent(home, version="v0.5", model=MockModel(window))
    with_past(agent, *(f"{HOTEL} Room {n}. " + "And so on. " * 300 for n in range(5)))
    text = shown(agent, "Which hotel?")
    assert "Aurora" in text and agent.estimator()(text) <= min(300, window / 9)


def test_the_question_at_the_end_of_a_long_message_is_searched_for(home):
    agent = with_past(Agent(home, version="v0.5", model=MockModel(32_000)), HOTEL)
    assert "Aurora" in shown(agent, " ".join(map(str, range(4_000))) + ". Which hotel is ours?")


def test_quotations_are_withdrawn_if_the_server_refuses_them(home):
    class Filtered(MockModel):
        def complete(self, request, on_text):
            if "Aurora" in str(request.messages):
                raise Rejected("Filtered.")
            return super().complete(request, on_text)

    agent = with_past(Agent(home, version="v0.5", model=Filtered()), HOTEL)
    turn = agent.chat("Which hotel?")
    assert turn.text.startswith("You asked") and "recall" in [event.kind for event in turn.events]


def test_a_log_that_cannot_be_read_does_not_stop_another_conversation(agent):
    agent.conversation("broken").log_path.mkdir(parents=True)
    turn = agent.chat("Which hotel?")
    assert turn.text.startswith("You asked") and "Nothing was recalled" in turn.warnings[0]
