"""The window comes from the server, and a prompt that it cuts is an overflow."""

import json

import httpx
import pytest

from minilletta import Agent
from minilletta.core.errors import ContextOverflow
from minilletta.core.messages import Message, Request
from minilletta.course import serve_mock
from minilletta.course.folder import selftest
from minilletta.models.openai import OpenAIModel, route
from minilletta.settings import Settings
from tests.staged_server import HELLO

OTHER = {"id": "other", "max_model_len": 99, "context_length": 99}
LOADED = {"id": "m:2", "config": {"context_length": 4096}}
PAGES = {
    "llama.cpp": {"/v1/models": {"data": [{"id": "a.gguf", "meta": {"n_ctx": 4096}}]}},
    "vLLM": {"/v1/models": {"data": [OTHER, {"id": "m", "max_model_len": 4096}]}},
    "OpenRouter": {"/v1/models": {"data": [OTHER, {"id": "m", "context_length": 4096}]}},
    "Ollama": {"/api/ps": {"models": [{"name": "m:latest", "context_length": 4096}]}},
    "LM Studio": {
        "/api/ps": {"error": "Unexpected endpoint"},
        "/api/v1/models": {"models": [{"key": "m", "loaded_instances": [LOADED]}]},
    },
}


@pytest.fixture
def serve(monkeypatch):
    """`count` gives the server's count of a list of texts."""

    def serve(pages, count=lambda texts: 5, **options):
        def answer(request):
            serve.seen.append(request.method)
            if request.method == "GET":
                page = pages.get(request.url.path)
                return httpx.Response(200, json=page) if page else httpx.Response(404)
            serve.body = json.loads(request.content)
            texts = [message["content"] for message in serve.body["messages"]]
            usage = {"prompt_tokens": count(texts)}
            choices = [{"message": {"content": "hi"}}]
            return httpx.Response(200, json={"choices": choices, "usage": usage})

        monkeypatch.setattr(route, "transport_to", lambda url: httpx.MockTransport(answer))
        return OpenAIModel("m", base_url="http://localhost/v1", **options)

    serve.seen = []
    return serve


def history(tokens):
    roles = ["user", "assistant"] * (tokens // 200) + ["user"]
    return Request("", [Message(role=role, content="word" * 100) for role in roles])


@pytest.mark.parametrize("server", PAGES)
@pytest.mark.parametrize(("given", "window"), [(None, 4096), (8000, 4096), (2000, 2000)])
def test_the_server_is_asked_when_first_needed_and_once(serve, server, given, window):
    model = serve(PAGES[server], context_window=given)
    assert serve.seen == []
    assert model.context_window == window
    serve.seen.clear()
    model.complete(HELLO)
    assert (model.context_window, serve.seen) == (window, ["POST"])


@pytest.mark.parametrize("page", [None, [1], {"data": [1]}, {"data": [{"id": "m", "meta": 1}]}])
def test_a_server_that_does_not_tell_gets_the_assumed_window(serve, page):
    assert serve({"/v1/models": page}).context_window == 32_000


def test_ollama_is_asked_again_once_it_has_loaded_the_model(serve):
    pages = {"/api/ps": {"models": []}}
    model = serve(pages, lambda texts: pages.update(PAGES["Ollama"]))
    assert model.context_window == 32_000
    model.complete(HELLO)
    assert model.context_window == 4096


def test_reading_an_agent_contacts_no_server(serve, agent, home):
    serve(PAGES["vLLM"])
    reader = Agent(home, mode="read", settings=Settings(provider="openai", model="m"))
    assert reader.prompt(fresh=True)
    assert (reader.model.name, reader.model.context_window, serve.seen) == ("m", 32_000, [])


def dropping_the_oldest(texts):
    size = sum(map(len, texts)) // 4
    return size if size <= 4096 else dropping_the_oldest(texts[1:])


@pytest.mark.parametrize("count", [dropping_the_oldest, lambda texts: 4096, lambda texts: 2050])
@pytest.mark.parametrize(("pages", "tokens"), [(PAGES["Ollama"], 4200), ({}, 9000)])
def test_a_cut_prompt_is_an_overflow_and_its_answer_is_not_shown(serve, count, pages, tokens):
    heard = []
    with pytest.raises(ContextOverflow, match="cut the prompt"):
        serve(pages, count).complete(history(tokens), heard.append)
    assert not (pages and heard)


def test_after_one_cut_a_slight_one_is_found_and_not_shown(serve):
    model, heard = serve({}, dropping_the_oldest), []
    for tokens in (9000, 4400):
        heard.clear()
        with pytest.raises(ContextOverflow):
            model.complete(history(tokens), heard.append)
    assert heard == []
    assert model.complete(history(3000)).text == "hi"


def test_a_cut_is_found_where_the_estimate_is_too_low(serve):
    model = serve(PAGES["Ollama"], lambda texts: dropping_the_oldest([t * 2 for t in texts]))
    with pytest.raises(ContextOverflow):
        model.complete(history(3000))


@pytest.mark.parametrize("pages", [PAGES["Ollama"], {}])
def test_an_efficient_tokenizer_is_no_cut_and_is_tested_once(serve, pages):
    def count(texts):
        return sum(text.count("word") * 2 // 5 + text.count(" the") for text in texts)

    model = serve(pages, count)
    assert [model.complete(history(6000)).text for _ in range(2)] == ["hi", "hi"]
    assert serve.seen.count("POST") == 3


@pytest.mark.parametrize("pages", [PAGES["Ollama"], {}])
def test_a_count_of_only_the_uncached_tokens_is_no_cut(serve, pages):
    def count(texts):
        return 300 if texts[0].startswith("word") else sum(map(len, texts)) // 4

    assert serve(pages, count).complete(history(3000)).text == "hi"


def test_selftest_reports_on_a_server(monkeypatch):
    variables = {"PROVIDER": "openai", "MODEL": "mock", "WRITER": "tools"}
    for name, value in variables.items():
        monkeypatch.setenv(f"MINI_LETTA_{name}", value)
    monkeypatch.setenv("OPENAI_BASE_URL", serve_mock(window=5000))
    monkeypatch.setattr(selftest, "REMEDIES", {})
    [found] = selftest.findings()
    assert "5,000 tokens, and writes with tools. It remembered" in found.text
    assert ("Quillon" in found.text, found.remedy) == (True, "")


@pytest.mark.parametrize("server", PAGES)
@pytest.mark.parametrize("schema", [None, {"type": "object"}])
def test_only_ollama_is_told_not_to_think_and_only_under_a_schema(serve, server, schema):
    serve(PAGES[server]).complete(Request("", HELLO.messages, schema=schema))
    assert ("reasoning_effort" in serve.body) == (server == "Ollama" and bool(schema))
