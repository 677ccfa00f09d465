"""The client against a running server. docs/real-models.md says how to start one."""

import os

import pytest

from minilletta import Agent
from minilletta.core.errors import ContextOverflow
from minilletta.core.messages import Message, Request
from minilletta.course.exam import SCENARIOS, sit
from minilletta.course.exam.marks import table
from minilletta.models.openai import OpenAIModel

SERVER = os.environ.get("MINILLETTA_TEST_SERVER")
WINDOW = 2048

pytestmark = pytest.mark.skipif(
    not SERVER,
    reason="needs a running Ollama or llama.cpp: set MINILLETTA_TEST_SERVER (docs/real-models.md)",
)


@pytest.fixture
def model():
    return OpenAIModel(
        os.environ.get("MINILLETTA_TEST_MODEL", "smol"),
        base_url=SERVER,
        context_window=WINDOW,
        options={"temperature": 0, "max_tokens": 64},
    )


def test_chat_streams_its_text(model):
    pieces = []
    reply = model.complete(Request("", [Message(role="user", content="Say hello.")]), pieces.append)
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


def test_an_overflow_is_refused_or_noticed(model):
    history = [("user", "word " * 2 * WINDOW), ("assistant", "OK."), ("user", "Say hello.")]
    request = Request("", [Message(role=role, content=text) for role, text in history])
    try:
        outcome = " ".join(model.complete(request).warnings)
    except ContextOverflow as error:
        outcome = str(error)
    print(outcome)
    assert "cut the prompt" in outcome or "exceeds the available context" in outcome


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Gathers the exam's results, to print the score and keep the evidence at the end."""
    gathered = []
    yield gathered
    path = tmp_path_factory.mktemp("exam") / "exam.jsonl"
    path.write_text("".join(f"{result.model_dump_json()}\n" for result in gathered), "utf-8")
    print(f"\n{table(gathered)}\nThe evidence is in {path}.")


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_the_exam_reaches_a_verdict_with_evidence(scenario, model, results):
    """The model may fail the scenario. The client and the exam may not."""
    result = sit(scenario, model)
    results.append(result)
    print(f"\n{result}")
    assert any(exchange.reply for exchange in result.transcript)
    assert result.passed or (result.problem and result.why)
