"""A refusal's cause is found by trying: the length, the content, or a field of the request."""

import json
from dataclasses import replace

import httpx
import pytest

from minilletta import Agent
from minilletta.core.errors import ContextOverflow, ModelError, Rejected
from minilletta.core.messages import Message, Request
from minilletta.models.openai import embeddings, route
from minilletta.models.openai.errors import TransientError, Unavailable
from minilletta.models.openai.server import Server as Connection
from tests.staged_server import HELLO, Judge, Server, delta, ok, refusal, stream

UNKNOWN = "请求失败"
SCHEMA = {"type": "object", "required": ["label"]}


def saying(text):
    return Request("Be brief.", [Message(role="user", content=text)], [{"name": "f"}])


def refusing(when, status=400, error=UNKNOWN, **options):
    return Judge(lambda body: when(json.dumps(body)) and refusal(status, error), **options)


@pytest.mark.parametrize("status", [200, 400, 422])
def test_a_refusal_of_any_text_that_long_is_overflow(status):
    server = refusing(lambda body: len(body) > 9000, status)
    with pytest.raises(ContextOverflow, match=UNKNOWN):
        server.ask(saying("word " * 1800))
    assert server.heard == []


@pytest.mark.parametrize("status", [200, 400, 403, 422])
@pytest.mark.parametrize("words", [0, 4000])
def test_a_refusal_of_this_text_only_is_a_rejection(status, words):
    with pytest.raises(Rejected, match=UNKNOWN):
        refusing(lambda body: "taboo" in body, status).ask(saying("word " * words + "taboo"))


@pytest.mark.parametrize(("status", "kind"), [(400, ModelError), (403, Unavailable)])
def test_a_refusal_of_everything_stands(status, kind):
    with pytest.raises(ModelError, match=UNKNOWN) as raised:
        refusing(lambda body: True, status).ask(saying("word " * 4000))
    assert type(raised.value) is kind


def test_a_breakdown_inside_a_200_is_not_blamed_on_the_message():
    def broken(body=None):
        return stream(delta(role="assistant", content=""), 'data: {"error": "Crashed"}\n\n')

    assert Server(broken(), ok()).ask().text == "hi"
    with pytest.raises(ModelError, match="Crashed") as raised:
        Judge(broken).ask()
    assert type(raised.value) is ModelError


def test_a_test_request_that_fails_for_another_reason_proves_nothing():
    with pytest.raises(ModelError) as raised:
        Server(refusal(400, UNKNOWN), refusal(429, "Slow down")).ask(saying("word " * 4000))
    assert type(raised.value) is ModelError


@pytest.mark.parametrize(
    "response",
    [
        refusal(400, {"message": "Not that", "code": "content_filter"}),
        refusal(403, {"message": "Not that", "metadata": {"flagged_input": "taboo"}}),
        stream(delta(refusal="Not "), delta("stop", refusal="that")),
    ],
)
def test_a_filter_that_names_itself_is_quoted(response):
    with pytest.raises(Rejected, match="Not that") as raised:
        Server(response).ask()
    assert "API_KEY" not in str(raised.value)


def test_the_message_after_a_rejected_one_is_answered_with_the_context_whole(home):
    server = refusing(lambda body: "taboo" in body)
    agent = Agent(home, version="v0.4", model=server.model)
    agent.chat("first " * 400)
    with pytest.raises(Rejected, match=UNKNOWN):
        agent.chat("taboo")
    assert agent.chat("hello").text == "hi"
    assert "first " * 400 in json.dumps(server.sent())


@pytest.mark.parametrize(
    ("refused", "form"),
    [("nothing", "json_schema"), ("json_schema", "json_object"), ("response_format", None)],
)
def test_a_schema_goes_in_the_best_form_that_the_server_takes(refused, form):
    server, request = refusing(lambda body: refused in body), replace(HELLO, schema=SCHEMA)
    server.ask(request)
    server.requests.clear()
    server.ask(request)
    assert len(server.requests) == 1
    assert server.sent().get("response_format", {}).get("type") == form
    assert "label" in json.dumps(server.sent())


def test_a_rejection_does_not_cost_later_requests_their_schema():
    server = refusing(lambda body: "taboo" in body)
    with pytest.raises(Rejected):
        server.ask(replace(saying("taboo"), schema=SCHEMA))
    server.ask(replace(HELLO, schema=SCHEMA))
    assert server.sent()["response_format"]["json_schema"]["schema"] == SCHEMA


@pytest.mark.parametrize(("option", "sent"), [(None, 60), (200, 60), (20, 20)])
def test_the_lower_cap_is_sent(option, sent):
    server = refusing(lambda body: False, options={"max_tokens": option})
    server.ask(replace(HELLO, max_tokens=60))
    assert server.sent()["max_tokens"] == sent


THOUGHT = Message(role="assistant", content="Hi.", extra={"reasoning_content": "hmm"})


@pytest.mark.parametrize(
    ("error", "is_wrong"),
    [
        ("Use 'max_completion_tokens', not 'max_tokens'", lambda b: "max_completion" not in b),
        ("'messages.1.reasoning_content' is unsupported", lambda b: "reasoning_content" in b),
        ({"message": "No tools", "param": "reasoning_effort"}, lambda b: '"none"' not in b),
        ("Unknown field: stream_options", lambda b: "stream_options" in b),
    ],
)
def test_a_field_that_the_server_names_is_changed_from_then_on(error, is_wrong):
    server = refusing(is_wrong, error=error)
    request = Request("", [*HELLO.messages, THOUGHT, *HELLO.messages], max_tokens=9)
    assert [server.ask(request).text for _ in range(2)] == ["hi", "hi"]
    assert len(server.requests) == 3


def test_a_field_that_the_user_set_is_left_and_the_setting_is_named():
    options = {"reasoning_effort": "high"}
    server = refusing(lambda body: "high" in body, error="No reasoning_effort", options=options)
    with pytest.raises(ModelError, match=r"reasoning_effort.*MINI_LETTA_OPTIONS"):
        server.ask()


@pytest.fixture
def embed(monkeypatch):
    """Embeds each text as its length, unless `objects` gives a response for the batch."""

    def embed(texts, objects):
        def answer(request):
            batch = json.loads(request.content)["input"]
            data = [{"embedding": [len(text)]} for text in batch]
            return objects(batch) or httpx.Response(200, json={"data": data})

        monkeypatch.setattr(route, "transport_to", lambda url: httpx.MockTransport(answer))
        return embeddings.embed(texts, "e5", "http://localhost/v1")

    monkeypatch.setattr(embeddings, "Server", lambda *given: Connection(*given, sleep=float))
    return embed


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_embedding_server_is_waited_for(embed, status):
    failures = [refusal(status, "Busy"), None]
    assert embed(["abc"], lambda batch: failures.pop(0)) == [[3]]
    with pytest.raises(TransientError):
        embed(["abc"], lambda batch: refusal(status, "Busy"))


@pytest.mark.parametrize("status", [400, 413, 422])
def test_a_limit_on_a_batch_is_found(embed, status):
    sizes = []

    def objects(batch):
        sizes.append(len(batch))
        return len(batch) > 10 and refusal(status, UNKNOWN)

    assert embed(["x" * n for n in range(32)], objects) == [[n] for n in range(32)]
    assert sizes == [32, 16, 8, 8, 8, 8]


@pytest.mark.parametrize(("status", "error"), [(400, UNKNOWN), (500, "too large to process")])
def test_only_a_text_that_is_too_long_is_overflow(embed, status, error):
    with pytest.raises(ContextOverflow):
        embed(["a", "b" * 999], lambda b: max(map(len, b)) > 500 and refusal(status, error))
    with pytest.raises(ModelError) as raised:
        embed(["b" * 999], lambda batch: refusal(status, "No such model"))
    assert not isinstance(raised.value, ContextOverflow)
