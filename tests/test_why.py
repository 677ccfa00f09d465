import json
import re
import shlex

import pytest

from minilletta import Agent, MinillettaError
from minilletta.layers.guardrails import Guardrails
from minilletta.layers.sync import Sync
from minilletta.models.scripted import ScriptedModel
from minilletta.palace.phrase import Phrase
from minilletta.palace.why import why
from minilletta.settings import Settings
from minilletta.versions import VERSIONS
from tests.support import call, calling, commit, note, save, use_tool

FACT = "我的端口是 5433"
CHAIN = ["said", "written", "committed", "synced", "resident", "compiled", "in the request"]


def held_links(trace):
    return [link.name for link in trace.links if link.holds]


def evidence(trace, name):
    [link] = [link for link in trace.links if link.name == name]
    return "\n".join(map(str, link.evidence))


def follow(run, fix, **env):
    """Run the first command that a fix names."""
    done = run(*shlex.split(re.search("`minilletta (.+?)`", fix)[1]), **env)
    assert done.returncode == 0, done.stderr


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "remote").mkdir()
    return Settings(remote_root=str(tmp_path / "remote"))


def test_one_fact_through_every_verdict(home, tmp_path, settings):
    agent, other = Agent(home, settings=settings), Agent(tmp_path / "other", settings=settings)
    seen = []

    def expect(verdict, conversation="default"):
        trace = why(Agent(home, mode="read", settings=settings), FACT, conversation)
        assert trace.verdict == verdict
        assert [link.name for link in trace.links] == CHAIN
        seen.append(verdict)
        return trace

    agent.chat("hello")
    assert "last synced at" in expect("never_said").summary

    agent.chat(f"By the way, for what it is worth, {FACT}")
    assert held_links(expect("context_only")) == ["said", "in the request"]
    elsewhere = expect("recall_only", "another").summary
    assert "still in that context" in elsewhere and "has not read it" in elsewhere

    for number in range(4):
        agent.chat(f"small talk {number}")
    agent.compact()
    agent.reflect()
    summary = expect("recall_only").summary
    assert "compacted away" in summary and "has passed it" in summary

    commit(agent, {".memfs.config.json": '{"readOnlyFiles":["human.md"]}'})
    agent.chat(f"remember: {FACT}")
    assert "human.md is read-only" in expect("refused").summary

    other.layer(Sync).sync()
    use_tool(other, "memory_write", path="work/db", content=f"- {FACT}", description="Databases")
    other.layer(Sync).sync()
    save(agent, "draft.md", note("unrelated"))  # a loose edit lets a sync fetch, but not merge
    agent.layer(Sync).sync()
    assert "work/db.md:5" in evidence(expect("not_pulled"), "synced")

    save(agent, "draft.md", note(FACT))
    assert "draft.md:5" in evidence(expect("uncommitted"), "written")

    (agent.memory.path / "draft.md").unlink()
    agent.layer(Sync).sync()
    assert "by Agent" in evidence(expect("not_resident"), "committed")

    (agent.memory.path / "work/db.md").unlink()
    sha = commit(agent, {"db.md": note(FACT)})
    assert f"db.md:5, {sha[:7]} by User" in evidence(expect("update_pending"), "committed")

    agent.chat("hello")
    assert held_links(expect("delivered")) == CHAIN

    commit(agent, {".memfs.config.json": "{}"})
    use_tool(agent, "memory_replace", label="db", old_text=FACT, new_text="none")
    agent.chat(f"remember: {FACT}")
    removal = agent.memory.revert("HEAD")
    trace = expect("removed")
    assert removal[:7] in trace.summary
    assert any("still hold it" in also for also in trace.also)
    assert len(set(seen)) == 10


@pytest.mark.parametrize("version", VERSIONS)
def test_it_copes_with_every_version(home, version):
    agent = Agent(home, version=version)
    assert why(agent, "pnpm").verdict == "never_said"
    agent.chat("remember: I use pnpm")
    assert why(agent, "pnpm").verdict == ("context_only" if version == "v0.1" else "delivered")


def test_blocks_are_seen_before_they_move_into_git(home, run):
    Agent(home, version="v0.2").chat("remember: I use pnpm")
    assert json.loads(run("why", "pnpm", "--json").stdout)["verdict"] == "delivered"
    assert run("doctor").returncode == 0
    assert not (home / "agents/agent-default/memory").exists()


@pytest.mark.parametrize(
    "text",
    [
        "Do I use redis?",
        "recall: redis",
        "do you remember redis",
        "what is redis",
        "还记得redis吗",
        "Is it redis, or not?",
    ],
)
def test_asking_is_not_saying(agent, text):
    agent.chat(text)
    trace = why(agent, "redis")
    assert trace.verdict == "never_said"
    assert "asked about" in trace.also[0]


@pytest.mark.parametrize("text", ["We use redis. Got that?", "我们用redis，记住了吗？"])
def test_a_statement_beside_a_question_counts(agent, text):
    agent.chat(text)
    assert why(agent, "redis").verdict == "context_only"


def test_a_search_result_is_not_saying(agent):
    agent.chat("the database is on port 5433", "old")
    assert "5433" in agent.chat("recall: database").text
    trace = why(agent, "5433")
    assert trace.verdict == "recall_only" and "quoted there" in trace.links[-1].note


@pytest.mark.parametrize(
    ("phrase", "text", "matches"),
    [
        ("I USE  pnpm.", "- i use `pnpm`", True),
        ("端口是５４３３", "数据库端口是 5433。", True),
        ("wrapped line", "a wrapped\r\nline", True),
        ("🦉", "end with 🦉", True),
        ("$& (a|b) \\1", "x $& (a|b) \\1", True),
        ("port", "an important report", False),
        ("543", "port 5433", False),
        ("C++", "I write C", False),
    ],
)
def test_it_matches_words(phrase, text, matches):
    assert Phrase(phrase).is_in(text) == matches


@pytest.mark.parametrize("text", ["", "  ?! ", "x" * 1_001])
def test_an_unusable_phrase_is_refused(agent, text):
    with pytest.raises(MinillettaError):
        why(agent, text)


def test_a_paraphrase_is_offered(agent):
    commit(agent, {"style.md": note("- Prefers tabs for indenting.")})
    assert [str(near) for near in why(agent, "I indent with tabs").near] == [
        "style.md: - Prefers tabs for indenting."
    ]


def test_a_held_change_is_refused_until_its_fix_is_followed(agent, run):
    guardrails = agent.layer(Guardrails)
    guardrails.require_approval()
    agent.chat("persona: speak like an owl")
    agent.chat("persona: speak like a crow")
    guardrails.reject(guardrails.held()[-1].id)
    assert "rejected" in why(agent, "crow").summary
    trace = why(agent, "owl")
    assert trace.verdict == "refused"
    follow(run, trace.fix)
    assert why(agent, "owl").verdict == "update_pending"


def test_an_edit_lost_with_its_reflection_is_refused(home):
    edit = calling(call("memory_append", label="human", content="- Likes oolong"))
    agent = Agent(home, reflection_model=ScriptedModel(edit, RuntimeError("out of memory")))
    agent.chat("hello")
    agent.reflect()
    trace = why(agent, "oolong")
    assert (trace.verdict, "out of memory" in trace.summary) == ("refused", True)


def test_a_removal_not_yet_pushed_is_not_taken_for_news(home, settings):
    agent = Agent(home, settings=settings)
    agent.chat("remember: I use pnpm")
    agent.memory.revert("HEAD")
    assert why(agent, "pnpm").verdict == "removed"


def test_fixes_work_as_written_for_any_agent_conversation_and_phrase(home, run):
    agent, fact = Agent(home, "小 陆"), "it's $HOME"
    agent.chat(fact, "my chat")
    follow(run, why(agent, fact, "my chat").fix)
    assert why(agent, fact, "my chat").verdict == "delivered"
    agent.memory.revert("HEAD")
    follow(run, why(agent, fact, "my chat").fix)
    assert why(agent, fact, "my chat").verdict == "delivered"


def test_it_calls_the_seam_that_it_is_given(agent):
    def decide_verdict(places):
        return "recall_only" if places == {"log", "context"} else "never_said"

    agent.chat("I like tea")
    assert why(agent, "tea", use=[decide_verdict]).verdict == "recall_only"


def test_the_command(agent, run):
    agent.chat("remember: 我叫小陆 \x1b[31m[bold]")
    assert {"verdict", "links", "fix"} <= set(json.loads(run("why", "小陆", "--json").stdout))
    shown = run("why", "我叫", "小陆").stdout
    assert shown.startswith("delivered") and "[bold]" in shown and "\x1b" not in shown
    missing = run("why", "x", "-a", "nobody")
    assert missing.returncode == 1 and "does not exist" in missing.stderr
