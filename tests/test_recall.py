"""What a search finds, and in what order."""

import json
import time
from datetime import timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rank_bm25 import BM25Plus

from minilletta import Agent, MinillettaError
from minilletta.core.messages import Message, compact_json
from minilletta.core.tokens import estimate_tokens
from minilletta.course.kit.locomo import Sample, load
from minilletta.layers.ranking import K1, B, demotion, tokenize
from minilletta.layers.recall import Recall
from minilletta.models.mock import MockModel
from minilletta.models.scripted import ScriptedModel
from minilletta.store.search.hits import passage
from tests.support import call, calling, use_tool
from tools.benchmarks.scoring import score_agent, score_ranker


def with_past(agent, **logs):
    """Log texts as they stand, from the user and the assistant by turns."""
    messages = {
        name: [
            Message(id=f"{name}-{n}", role=("user", "assistant")[n % 2], content=text)
            for n, text in enumerate(texts)
        ]
        for name, texts in logs.items()
    }
    return Sample(messages, []).write_logs(agent)


def found(agent, query, limit=10):
    return [hit.message.content for hit in agent.search(query, limit)]


@pytest.mark.parametrize(
    ("query", "said"),
    [("What did I buy?", "I bought a kayak."), ("Who wrote it?", "Ada writes the notes.")],
)
def test_a_question_finds_its_verb_in_another_tense(agent, query, said):
    assert found(with_past(agent, a=["It is raining."], b=[said]), query) == [said]


@pytest.mark.parametrize(
    ("fact", "filler", "question", "answer"),
    [
        (
            "我们的数据库端口是 5433，别用默认的 5432",
            "今天天气不错。" * 12,
            "还记得数据库端口吗？",
            "5433",
        ),
        (
            "After the long meeting with the platform team, " * 9
            + "we agreed that the wifi code is otter-77, "
            + "and then we all went out for lunch, " * 9,
            "The weather is fine today. " * 9,
            "Do you remember the wifi code?",
            "otter-77",
        ),
    ],
    ids=["chinese", "english"],
)
def test_an_evicted_fact_is_recalled_in_a_small_window(home, fact, filler, question, answer):
    agent = Agent(home, model=MockModel(1200))
    agent.chat(fact)
    for n in range(16):
        agent.chat(f"{n}: {filler}")
    assert all(answer not in message.content for message in agent.conversation().context())
    assert answer in agent.chat(question).text


@pytest.mark.parametrize(
    ("fact", "asking", "queries"),
    [
        ("Our database port is 5433", "recall: database port", ["database port", "port"]),
        ("Our database port is 5433", "Do you remember the database port?", ["port"]),
        ("The db port is 5433", "What is the database port number?", []),
        ("Our database port is 5433", "what is the database port", ["port"]),
        ("Our database port is 5433. " + "More follows. " * 200, "port?", ["database port"]),
        ("我们的数据库端口是5433", "还记得数据库端口吗？", ["端口", "数据库端口"]),
        ("我们的数据库端口是5433", "数据库端口是多少", ["端口"]),
        ("我们的数据库端口是5433", "告诉我数据库端口", ["端口"]),
    ],
    ids=range(8),
)
def test_the_original_stays_on_top_however_often_it_is_asked_for(home, fact, asking, queries):
    agent = Agent(home, version="v0.5")
    agent.chat(fact)
    for _ in range(5):
        agent.chat(asking)
    for query in [asking, *queries]:
        assert found(agent, query)[0] == fact, query


def test_replies_and_summaries_that_repeat_a_fact_stay_below_it(agent):
    fact = "After some thought, and a long talk with the others, the database port is 5433."
    with_past(agent, default=[fact, "Database port: 5433.", *["Database port?", "Port 5433."] * 5])
    agent.conversation().add("user", "database port 5433", kind="summary")
    hits = agent.search("database port", 20)
    assert hits[0].message.content == fact
    assert any(hit.message.kind == "summary" for hit in hits)
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


@pytest.mark.parametrize(
    "text", ["What was decided is port 5433.", "Do you know, the port is 5433", "请问是端口5433。"]
)
def test_a_statement_is_not_demoted_for_how_it_begins(text):
    assert demotion(Message(role="user", content=text), False, "5433", tokenize) == 1


def by_month(agent, *texts):
    """One conversation a month, from January."""
    logs = {
        f"c{month}": [Message(role="user", content=text, created_at=f"2026-0{month}-10T12:00:00Z")]
        for month, text in enumerate(texts, start=1)
    }
    return Sample(logs, []).write_logs(agent)


@pytest.mark.parametrize(
    ("query", "history"),
    [
        (
            "database port",
            ["Our database port is 5433.", "We moved the database to port 6000 last night."],
        ),
        ("数据库的端口是多少", ["我们的数据库端口是5433", "昨晚我们把数据库迁到了6000端口"]),
        ("drink coffee", ["I stopped drinking coffee", "I drink coffee"]),
        ("Do I drink coffee?", ["I drink coffee", "I stopped drinking coffee"]),
        ("live", ["I live in Oslo with my cat.", "I live in Chengdu now.", "I live in Oslo."]),
    ],
)
def test_the_later_of_rival_statements_comes_first_and_the_earlier_follow(agent, query, history):
    by_month(agent, *history, "The weather is fine.")
    assert found(agent, query, limit=1) == history[-1:]
    assert set(found(agent, query)) == set(history)
    assert use_tool(agent, "recall_search", query=query).startswith(f"[2026-0{len(history)}-1")


def test_a_change_with_only_the_rarest_word_is_not_hidden_by_the_old_facts_neighbours(agent):
    old, new = "The team retreat will be in Perth.", "They have switched the retreat to Kyoto."
    talk = ["The team is well.", "Lunch was late.", old, "It rained.", "The team went home."]
    for day, texts in [("monday", talk), ("friday", ["The printer broke.", new])]:
        for text in texts:
            agent.conversation(day).add("user", text)
            time.sleep(0.002)  # times are kept to the millisecond
    assert found(agent, "where the team retreat will be", limit=2) == [old, new]


def test_single_characters_do_not_swamp_a_long_query(agent):
    talk = "今天上午开会讨论了明年计划，大家都很积极，后来又去公园散步看花，晚上回家做饭，还养猫。"
    with_past(agent, a=["园会计家天花上", "无关"], b=["养猫"])
    assert found(agent, talk * 2) == ["养猫"]


def test_recall_works_on_blocks(home):
    agent = Agent(home, version="v0.2", layers=[Recall])
    agent.chat("Our database port is 5433.", "monday")
    assert "5433" in agent.chat("recall: port", "friday").text


def test_any_string_may_be_a_term(agent):
    def tokenize(text):
        return text.split()

    texts = ["C++", "c", 'say"so', "?", "NEAR", "C"]
    with_past(agent, **{f"c{n}": [text] for n, text in enumerate(texts)})
    searcher = Agent(agent.home, use=[tokenize])
    assert [found(searcher, text) for text in texts] == [[text] for text in texts]


def test_reminders_and_search_results_are_never_hits(agent):
    agent.chat("remember: the owl is called Hoot", "one")
    agent.conversation("one").add("user", "owl", kind="reminder")
    agent.chat("recall: owl", "one")
    log = agent.conversation("one").messages()
    left_out = [m for m in log if m.is_reminder or (m.role == "tool" and "owl" in m.content)]
    hits = [hit.message for hit in agent.search("owl", 100)]
    assert {message.role for message in left_out} == {"user", "tool"}
    assert hits and not any(message in hits for message in left_out)


def test_other_tools_results_are_found(home):
    def weather() -> str:
        return "Hail in Oslo."

    agent = Agent(home, model=ScriptedModel(calling(call("weather")), "Done."), tools=[weather])
    agent.chat("Look outside.")
    assert found(agent, "hail")[0] == "Hail in Oslo."


def test_the_model_is_not_given_its_own_question_as_a_hit(agent):
    agent.chat("I like tea.")
    for _ in range(2):
        assert agent.chat("Do you remember the zebra?").text == "I found nothing about that."


@pytest.mark.parametrize("query", ["端口", "数据库的端口", "5433", "５４３３"])
def test_chinese_is_found_by_any_part(agent, query):
    with_past(agent, default=["今天天气不错", "我们的数据库端口是5433"])
    assert found(agent, query)[0] == "我们的数据库端口是5433"


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("We DEPLOYED it", "deploys"),
        ("портport", "Порт"),
        ("cafe\u0301", "café"),
        ("Meet at the café", "cafe"),
        ("Two cafes", "CAFÉ"),
        ("Tiếng Việt", "viet"),
        ("set max_retries", "retry"),
        ("a line\u2028and the owl", "owl"),
        ("</human> and <system-reminder>", "<system-reminder>"),
    ],
)
def test_what_was_typed_is_found(agent, text, query):
    agent.chat(text)
    assert found(agent, query)[0] == text


@pytest.mark.parametrize("size", [0, 1, 2])
def test_a_match_in_a_tiny_log_scores_above_zero(agent, size):
    with_past(agent, default=["the port", "a port"][:size])
    hits = agent.search("port")
    assert len(hits) == size
    assert all(hit.score > 0 for hit in hits)
    assert found(agent, "zebra") == found(agent, "") == found(agent, "?!") == []


def test_an_answer_is_found_through_its_question(agent):
    with_past(agent, a=["We got one.", "What is the dog called?", "Biscuit."], b=["Unrelated."])
    assert found(agent, "dog called", 2) == ["Biscuit.", "What is the dog called?"]


def test_speaker_and_month_are_searched_and_shown(agent):
    agent.clock.zone = timezone(timedelta(hours=-5))
    lines = [
        Message(role="user", name=name, content="Owls\nhoot.", created_at=f"2025-{month}-04T09:30Z")
        for name, month in [("Ana", "03"), ("Bo", "07")]
    ]
    Sample({"a": lines[:1], "b": lines[1:]}, []).write_logs(agent)
    assert [agent.search(q)[0].conversation for q in ("owl Ana", "owl in March")] == ["a", "a"]
    assert use_tool(agent, "recall_search", query="owl").splitlines() == [
        "[2025-07-04 04:30 b] Bo: Owls hoot.",
        "[2025-03-04 04:30 a] Ana: Owls hoot.",
    ]


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(before=st.integers(0, 200), after=st.integers(0, 200), pad=st.sampled_from(["and ", "很好"]))
def test_a_passage_is_short_and_holds_what_follows_the_match(before, after, pad):
    text = f"{pad * before} the gate code is 481516 {pad * after}"
    shown = passage(text, "gate code", tokenize, 320)
    assert "gate code is 481516" in shown
    assert len(shown.encode()) < 400


def test_an_originals_score_is_that_of_rank_bm25(agent):
    texts = ["owl tea owl", "tea", "port tea and more words"]
    with_past(agent, **{f"c{n}": [text] for n, text in enumerate(texts)})
    library = BM25Plus([tokenize(text) for text in texts], k1=K1, b=B, delta=0)
    scores = {hit.message.content: hit.score for hit in agent.search("owl tea")}
    assert [scores[text] for text in texts] == pytest.approx(library.get_scores(["owl", "tea"]))


def test_bad_arguments_are_refused(agent):
    assert use_tool(agent, "recall_search", query="owl", limit=0).startswith("Error: The limit")
    with pytest.raises(MinillettaError, match="the limit is 10,000"):
        agent.search("owl " * 3_000)


def test_the_command(agent, run):
    agent.chat("The port is 5433 \x1b[31m[bold]", "工作")
    shown = run("search", "the", "port", "--limit", "1").stdout
    assert shown.count("\n") == 1
    assert "工作] user: The port is 5433 \\x1b[31m[bold]" in shown
    [hit] = json.loads(run("search", "port", "--limit", "1", "--json").stdout)
    assert (hit["conversation"], hit["message"]["role"], hit["score"] > 0) == ("工作", "user", True)
    assert "does not exist" in run("search", "port", "-a", "nobody").stderr


def test_a_ranker_and_the_agent_are_scored_on_a_file_in_locomos_format(tmp_path):
    turns = [{"speaker": "A", "dia_id": f"D1:{n}", "text": t} for n, t in [(1, "owl"), (2, "tea")]]
    talk = {"speaker_a": "A", "session_1": turns, "session_1_date_time": "12:05 am on 8 May, 2023"}
    qa = [
        {"question": "owl", "evidence": ["D:1:1; D1:02"], "category": 1},
        {"question": "tea", "evidence": ["D1:2"], "category": 4},
        {"question": "owl", "evidence": ["D1:2"], "category": 5},
        {"question": "owl", "evidence": [], "category": 1},
    ]
    path = tmp_path / "data.json"
    path.write_text(json.dumps([{"conversation": talk, "qa": qa}]))
    assert load(path)[0].messages[0].created_at == "2023-05-08T00:05:00Z"
    assert score_ranker(lambda query, messages: [m.content == query for m in messages], path) == 75
    assert (score_agent(path, k=1), score_agent(path, k=2)) == (75, 100)
    with pytest.raises(MinillettaError, match="1 scores for 2 messages"):
        score_ranker(lambda query, messages: [1], path)
    with pytest.raises(MinillettaError, match="Cannot read"):
        load(tmp_path / "missing.json")
    path.write_text('{"not": "it"}')
    with pytest.raises(MinillettaError, match="not in LoCoMo's format"):
        load(path)


def test_a_later_message_on_another_subject_is_no_rival(agent):
    by_month(agent, "The staging port is 5433.", "The web port is 8080.", "Which staging port?")
    assert found(agent, "staging port")[0] == "The staging port is 5433."


def test_each_replaceable_function_changes_the_result(home):
    def tokenize(text):
        return list(text)

    def bm25(texts, rarity, length):
        return [{term: 7 * text.count(term) for term in rarity} for text in texts]

    def demotion(message, searched, query, tokenize):
        return 0 if "owl owl" in message.content else 1

    with_past(Agent(home), a=["owl owl"], b=["owl"])
    assert len(found(Agent(home, use=[tokenize]), "w")) == 2
    assert [hit.score for hit in Agent(home, use=[bm25]).search("owl")] == [14, 7]
    assert found(Agent(home, use=[demotion]), "owl") == ["owl"]


def test_what_was_said_in_a_turn_that_searched_is_found(home):
    model = ScriptedModel(calling(call("recall_search", query="locker number")), "Noted.")
    agent = Agent(home, version="v0.5", model=model)
    agent.chat("My locker number is 417")
    first = use_tool(agent, "recall_search", query="locker number").splitlines()[0]
    assert first.endswith("user: My locker number is 417")
    assert agent.search("locker number")[0].weight == 1


def test_the_tool_takes_a_range_of_days_on_the_users_clock(agent):
    agent.clock.zone = timezone(timedelta(hours=13))  # so each was said on the 11th
    by_month(agent, "owl one", "owl two", "owl three")

    def said(**span):
        return use_tool(agent, "recall_search", query="owl", **span)

    assert said(since="2026-02-11", until="2026-02-11") == "[2026-02-11 01:00 c2] user: owl two"
    assert said(until="2026-02-10").endswith("owl one") and "two" not in said(until="2026-02-10")
    assert said(since="2026-03-12") == "No message matches."
    assert "YYYY-MM-DD" in said(since="last week")
    assert "is after" in said(since="2026-03-01", until="2026-01-01")


def test_the_schema_and_the_guidance_are_short(agent):
    text = compact_json(agent.tools["recall_search"].schema) + agent.layer(Recall).guidance()
    assert estimate_tokens(text) < 115


@pytest.mark.parametrize(
    ("fact", "question"),
    [
        ("Our database port is 5433", "do you know the database port"),
        ("Our database port is 5433", "tell me the database port"),
        ("我们的数据库端口是5433", "还记得数据库端口吗"),
        ("我们的数据库端口是5433", "数据库端口是啥"),
    ],
)
def test_a_question_typed_with_no_mark_does_not_bury_its_answer(agent, fact, question):
    for text in [fact, *[question] * 5]:
        agent.chat(text)
    assert agent.search(question)[0].message.content == fact
