"""The client against what other servers are reported to do, staged through httpx."""

import json
import logging
import socket
import traceback
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from itertools import repeat

import httpx
import pytest

from minilletta import Agent, MinillettaError
from minilletta.core.errors import ContextOverflow, ModelError, Rejected
from minilletta.models.openai import OpenAIModel
from minilletta.models.openai.server import ATTEMPTS
from tests.staged_server import KEY, LATER, SSE, Server, delta, ok, piece, refusal, stream

TWO_CALLS = {
    "in pieces": [
        piece("f", "", index=0, id="1"),
        piece(None, '{"a"', index=0),
        piece(None, ":1}", index=0),
        piece("f", '{"a":2}', index=1, id="2"),
    ],
    "interleaved": [
        piece("f", '{"a"', index=0, id="1"),
        piece("f", '{"a"', index=1, id="2"),
        piece(None, ":1}", index=0),
        piece(None, ":2}", index=1),
    ],
    "no index": [piece("f", '{"a":1}', id="1"), piece("f", '{"a"', id="2"), piece(None, ":2}")],
    "index reused": [piece("f", f'{{"a":{n}}}', index=0, id=str(n)) for n in (1, 2)],
    "id reused": [piece("f", f'{{"a":{n}}}', index=n, id="1") for n in (1, 2)],
    "no id, name repeated": [
        piece("f", '{"a"', index=0),
        piece("f", ":1}", index=0),
        piece("f", "", index=0),
        piece("f", '{"a":2}', index=1),
    ],
    "neither id nor index": [piece("f", '{"a":1}'), piece("f", '{"a":2}')],
    "objects": [piece("f", {"a": 1}, id="1"), piece("f", {"a": 2}, id="2")],
}


@pytest.mark.parametrize("style", TWO_CALLS)
def test_two_calls_are_run_and_sent_back_with_distinct_ids(style, home):
    def f(a: int) -> int:
        return a * 10

    server = Server(stream(*TWO_CALLS[style], delta("stop")), ok())
    Agent(home, version="v0.1", model=server.model, tools=[f]).chat("go")
    *_, asked, first, second = server.sent()["messages"]
    ids = [call["id"] for call in asked["tool_calls"]]
    assert (first["content"], second["content"]) == ("10", "20")
    assert ids == [first["tool_call_id"], second["tool_call_id"]]
    assert len(set(ids) - {""}) == 2


HEAD, TAIL = '{"a"', ":1}"
ONE_CALL = {
    "restated": [piece("f", HEAD, index=0), piece(None, TAIL), piece("f", HEAD + TAIL, index=0)],
    "restated with spaces": [piece("f", HEAD + TAIL, id="1"), piece("f", '{"a": 1}', id="1")],
    "restated without a name": [piece("f", HEAD + TAIL, id="1"), piece(None, HEAD + TAIL)],
    "growing": [piece("f", "{", id="1"), piece(None, HEAD), piece(None, HEAD + TAIL)],
    "empty at first": [piece("f", "{}", id="1"), piece(None, HEAD), piece(None, TAIL)],
    "index drifts": [piece("f", "", index=0), piece(None, HEAD, index=1), piece("", TAIL, index=2)],
    "index drifts, same id": [
        piece("f", HEAD, index=0, id="1"),
        piece("f", TAIL, index=1, id="1"),
    ],
    "id drifts": [piece("f", HEAD, index=0, id="1"), piece(None, TAIL, index=0, id="2")],
    "index drifts, name stays": [piece("f", HEAD, index=0), piece("f", TAIL, index=1)],
}


@pytest.mark.parametrize("style", ONE_CALL)
def test_one_call_stays_one(style):
    [call] = Server(stream(*ONE_CALL[style])).ask().tool_calls
    assert (call.name, call.arguments) == ("f", {"a": 1})


def test_usage_is_read():
    details = {"prompt_tokens_details": {"cached_tokens": 7}}
    usage = json.dumps({"usage": {"prompt_tokens": 9, "completion_tokens": 2} | details})
    reply = Server(stream(delta("stop", content="hi"), f"data: {usage}\n\n")).ask()
    assert (reply.prompt_tokens, reply.completion_tokens, reply.cached_tokens) == (9, 2, 7)


def test_geminis_error_gives_its_message_and_its_wait(caplog):
    details = [{"violations": []}, {"@type": "google.rpc.RetryInfo", "retryDelay": "17.5s"}]
    error = {"code": 429, "message": "Over quota.", "details": details}
    server = Server(httpx.Response(429, json=[{"error": error}]), ok())
    assert (server.ask().text, server.pauses) == ("hi", [17.5])
    assert "answered 429: Over quota. Trying" in caplog.text


@pytest.mark.parametrize("arguments", [None, "", '{"a": "unfinis', "[1]", '{"a": NaN}'])
def test_history_holds_only_json_objects_as_strings_and_no_null(arguments, home):
    server = Server(stream(piece("f", arguments, id="1")), ok())
    Agent(home, version="v0.1", model=server.model).chat("go")
    asked = server.sent()["messages"][-2]
    assert asked["content"] == ""
    assert isinstance(json.loads(asked["tool_calls"][0]["function"]["arguments"]), dict)


def test_comments_and_blank_lines_are_skipped():
    comments = stream(": OPENROUTER PROCESSING\n\n", ": keep-alive\n\n", delta(content="hi"))
    plain = httpx.Response(200, text='\n\n{"choices":[{"message":{"content":"hi"}}]}')
    assert Server(comments).ask().text == Server(plain).ask().text == "hi"


def test_an_empty_reply_is_pointed_out():
    assert "neither text" in Server(stream(delta("stop", content=None))).ask().warnings[0]


TOO_LONG = "This model's maximum context length is 4096 tokens."
LM_STUDIO = "The number of tokens to keep is greater than the context length."


@pytest.mark.parametrize(
    "response",
    [
        refusal(400, {"message": "Too long.", "code": "context_length_exceeded"}),
        refusal(400, {"message": "Input tokens exceed the configured limit of 9 tokens."}),
        refusal(400, {"message": TOO_LONG, "code": 400, "type": "BadRequestError"}),
        refusal(400, {"message": TOO_LONG, "code": "invalid_request_error"}),
        httpx.Response(400, json={"object": "error", "message": TOO_LONG, "code": 400}),
        refusal(400, LM_STUDIO),
        refusal(413, "Payload"),
        refusal(200, LM_STUDIO),
        stream(f'event: error\ndata: {{"message": "{LM_STUDIO}"}}\n\n'),
    ],
)
def test_each_way_of_reporting_overflow(response):
    with pytest.raises(ContextOverflow):
        Server(response).ask()


@pytest.mark.parametrize("ending", ["length", "content_filter", "stop", "tool_calls"])
def test_a_reply_says_whether_it_was_cut(ending):
    reply = Server(stream(delta(ending, content="So"))).ask()
    assert reply.cut == bool(reply.warnings) == (ending in ("length", "content_filter"))


@pytest.mark.parametrize(
    "failure",
    [
        refusal(504, {"message": "context deadline exceeded"}),
        refusal(503, "busy"),
        refusal(429, {"message": "Slow down: near the maximum context length per minute."}),
        stream('data: {"error": {"code": 429, "message": "Slow down."}}\n\n'),
        stream(piece("f", '{"a"', id="1"), end=""),
        stream(delta("error")),
        stream(delta("insufficient_system_resource")),
        httpx.RemoteProtocolError("Server disconnected"),
    ],
)
def test_a_passing_failure_is_retried(failure):
    server = Server(failure, ok())
    reply = server.ask()
    assert (reply.text, reply.tool_calls, server.heard, server.pauses) == ("hi", [], ["hi"], [1])


def test_retries_are_bounded():
    server = Server(*(refusal(500, "oops") for _ in range(9)))
    with pytest.raises(ModelError, match="500: oops"):
        server.ask()
    assert (len(server.requests), server.pauses) == (ATTEMPTS, [1, 2, 4])


def test_retry_after_is_obeyed_as_seconds_or_as_a_date():
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=50), usegmt=True)
    server = Server(*(refusal(429, "", **{"retry-after": x}) for x in ("7", date, "soon")), ok())
    server.ask()
    assert server.pauses == [7, pytest.approx(40, abs=10), 4]


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (refusal(429, {"message": "No credit", "code": "insufficient_quota"}), "No credit"),
        (refusal(429, "Later", **{"retry-after": "3600"}), "wait of 3,600 seconds"),
        (refusal(402, {"message": "Insufficient Balance"}), "balance"),
        (refusal(401, {"message": "Who?"}), "OPENAI_API_KEY"),
        (refusal(200, {"message": "Provider failed"}), "reported an error: Provider failed"),
        (stream('data: {"error": {"message": "Bad"}}\n\n'), "reported an error: Bad"),
        (httpx.Response(200, html="<h1>Log in</h1>"), "Log in"),
        (httpx.Response(200, json={"choices": "none"}), "choices"),
        (httpx.ReadTimeout(""), "silent for 600 seconds"),
    ],
)
def test_a_lasting_failure_is_explained_with_no_wait(failure, message):
    server = Server(*[failure] * 4)
    with pytest.raises(ModelError, match=message) as raised:
        server.ask()
    assert not isinstance(raised.value, ContextOverflow | Rejected)
    assert not server.pauses


@pytest.mark.parametrize("end", ["", 'data: {"error": {"code": 503}}\n\n'])
def test_text_is_never_streamed_twice(end):
    server = Server(stream(delta(content="Once"), end=end), ok())
    with pytest.raises(ModelError, match="not kept"):
        server.ask(LATER)
    assert server.heard == ["Once"]


@pytest.mark.parametrize(
    ("event", "timeout", "message"),
    [
        (delta(content="x" * 9999), 600, "limit of 1,000,000"),
        (piece(None, "x" * 9999), 600, "limit of 1,000,000"),
        ("x" * 999_999, 600, "limit of 1,000,000"),
        (": keep-alive\n\n", 0.05, "unfinished after"),
    ],
    ids=["text", "arguments", "one line", "comments"],
)
def test_an_endless_reply_is_stopped(event, timeout, message):
    endless = httpx.Response(200, headers=SSE, content=repeat(event.encode()))
    with pytest.raises(ModelError, match=message):
        Server(endless, timeout=timeout).ask()


def test_the_key_goes_to_the_server_and_nowhere_else(caplog):
    caplog.set_level(logging.DEBUG)
    server = Server(
        refusal(500, f"Bad key {KEY}"),
        httpx.LocalProtocolError(f"Illegal header {KEY}"),
        refusal(401, "x" * 390 + KEY),
    )
    with pytest.raises(ModelError) as raised:
        server.ask()
    shown = [caplog.text, repr(server.model), str(vars(server.model._server))]
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert KEY[:8] not in "".join([*shown, *traceback.format_exception(raised.value)])


@pytest.mark.parametrize("key", [f"{KEY}\nmore", f"“{KEY}”"])
def test_a_mangled_key_is_refused_without_being_shown(key):
    with pytest.raises(MinillettaError, match="API key") as raised:
        OpenAIModel("m", base_url="http://localhost/v1", api_key=key, context_window=9)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize("tail", ["", "/", "/chat/completions", " "])
def test_the_address_may_be_typed_in_several_ways(tail):
    server = Server(ok(), base_url=f"http://localhost/v1{tail}", options={"temperature": 0})
    server.ask()
    assert server.requests[0].url == "http://localhost/v1/chat/completions"
    assert server.sent()["temperature"] == 0


@pytest.mark.parametrize("address", ["localhost:11434", "http://", "http://localhost:port"])
def test_a_bad_address_is_refused(address):
    with pytest.raises(MinillettaError, match="must look like"):
        OpenAIModel("m", base_url=address, context_window=9)


@pytest.mark.parametrize("command", [("chat", "-p", "hi"), ("exam",)])
def test_an_unreachable_server_is_one_message(command, run):
    with socket.socket() as ours:  # bound, so that nothing else has the port, but not listening
        ours.bind(("127.0.0.1", 0))
        done = run(
            *command,
            MINI_LETTA_PROVIDER="openai",
            MINI_LETTA_MODEL="m",
            OPENAI_BASE_URL=f"http://127.0.0.1:{ours.getsockname()[1]}/v1",
            OPENAI_API_KEY=KEY,
        )
    assert done.returncode == 1
    assert done.stderr.count("Error: Cannot reach a model server") == 1
    assert KEY not in done.stderr
    assert "Traceback" not in done.stderr
