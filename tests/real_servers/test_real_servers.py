"""The client against a running server. docs/real-models.md says how to start one."""

import os
from datetime import UTC, datetime

import pytest

from minilletta import Agent
from minilletta.core.clock import Clock
from minilletta.core.errors import ContextOverflow
from minilletta.core.messages import Message, Request
from minilletta.course.exam import run_exam
from minilletta.course.exam.marks import table
from minilletta.course.recordings import recorded_exam
from minilletta.models.openai import OpenAIModel
from tests.real_servers.everyday import HELD_OUT, attempt

SERVER = os.environ.get("MINILLETTA_TEST_SERVER")
WINDOW = 4096
EVERYDAY_SCORE = 7  # of the twelve held-out requests, as docs/real-models.md records
# A conversation's first answer is held back until it is complete.
HELLO = [
    Message(role=role, content=text)
    for role, text in [("user", "Hi."), ("assistant", "Hi."), ("user", "Say hello to the world.")]
]

pytestmark = pytest.mark.skipif(
    not SERVER,
    reason="needs a running Ollama or llama.cpp: set MINILLETTA_TEST_SERVER (docs/real-models.md)",
)


class RecordedDay(Clock):
    """The date is in every prompt, and another date changes some of the model's replies."""

    zone, offset = UTC, datetime(2026, 12, 29, tzinfo=UTC) - datetime.now(UTC)

    def now(self):
        return f"{datetime.now(UTC) + self.offset:%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z"


@pytest.fixture
def model():
    return OpenAIModel(
        os.environ.get("MINILLETTA_TEST_MODEL", "smol3"),
        base_url=SERVER,
        context_window=WINDOW,
        options={"temperature": 0, "max_tokens": 200},
    )


def test_chat_streams_its_text(model):
    pieces = []
    reply = model.complete(Request("", HELLO), pieces.append)
    assert len(pieces) > 1
    assert "".join(pieces) == reply.text
    assert reply.prompt_tokens


def test_a_whole_turn_with_a_streamed_tool_call_ends_in_a_commit(model, home):
    # A very small model calls a tool only after seeing it done, so the mock goes first.
    # It uses v0.2, whose history has no memory updates for the model to imitate instead.
    for fact in ("I live in Oslo.", "I have a cat named Bo.", "I play the cello."):
        Agent(home, version="v0.2").chat(f"Remember that {fact}")
    agent = Agent(home, model=model)
    before = agent.memory.head()
    turn = agent.chat("Remember that I use pnpm.")
    print(turn)
    results = [event.text for event in turn.events if event.kind == "tool_result"]
    assert results[0].startswith("Saved")
    assert turn.steps >= 2
    assert agent.memory.head() != before


def test_the_recorded_model_keeps_saving_in_one_conversation(model, home):
    agent = Agent(home, model=model)
    for text in [
        "Remember that I keep a kayak in the garage.",
        "What is the capital of Kenya?",
        "One more thing to remember: my badge number is 6120.",
        "Please also save that I am allergic to shellfish.",
        "Forget the kayak.",
    ]:
        print(f"\n> {text}\n{agent.chat(text)}")
    human = agent.memory.files()["human.md"]
    assert [word in human for word in ("6120", "shellfish", "kayak")] == [True, True, False]


def test_an_overflow_is_refused_or_noticed(model):
    history = [("user", "word " * 2 * WINDOW), ("assistant", "OK."), ("user", "Say hello.")]
    request = Request("", [Message(role=role, content=text) for role, text in history])
    try:
        outcome = " ".join(model.complete(request).warnings)
    except ContextOverflow as error:
        outcome = str(error)
    print(outcome)
    assert "cut the prompt" in outcome or "exceeds the available context" in outcome


def test_the_exam_reaches_its_recorded_score(model, tmp_path):
    results = list(run_exam(model, clock=RecordedDay))
    path = tmp_path / "exam.jsonl"
    path.write_text("".join(f"{result.model_dump_json()}\n" for result in results), "utf-8")
    print(f"\n{table(results)}\nThe evidence is in {path}.")
    recorded = sum(result.passed for result in recorded_exam("smollm3"))
    assert sum(result.passed for result in results) >= recorded


def test_everyday_requests_reach_their_recorded_score(model, tmp_path):
    passed = 0
    for n, case in enumerate(HELD_OUT.cases):
        problems, evidence = attempt(HELD_OUT, case, model, tmp_path / str(n), RecordedDay())
        print(f"\n{'✗' if problems else '✓'} {case.text}", *problems, evidence, sep="\n")
        passed += not problems
    assert passed >= EVERYDAY_SCORE
