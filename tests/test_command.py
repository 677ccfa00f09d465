"""The agent's commands."""

import io
import subprocess
import sys
import threading
from importlib.metadata import version

import pytest
from typer.testing import CliRunner

from minilletta import Agent, MinillettaError
from minilletta.cli import app
from minilletta.cli.chat import Printer
from minilletta.core.events import Event
from tests.support import facts, note, said, save, snapshot

NO_UTF8 = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def output(*arguments):
    """What a command that succeeds prints. In this process, since starting one is slow."""
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def assert_refused(done, reason):
    assert done.returncode != 0
    assert reason in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("telling", "fact", "asking"),
    [
        ("记住：", "我叫小陆，主要写 TypeScript", "你知道我什么？"),
        ("remember: ", "I am Lu, and I write TypeScript", "What do you know about me?"),
    ],
)
def test_a_fact_takes_two_steps_and_one_commit_and_a_new_conversation_has_it(
    run, telling, fact, asking
):
    lines = run("chat", "-p", telling + fact).stdout.splitlines()
    assert [line.split()[0] for line in lines[:3]] == ["⚙", "✓", "↻"]
    agent = Agent(mode="read")
    assert sum(message.role == "assistant" for message in agent.conversation().messages()) == 2
    assert len(agent.memory.log()) == 2
    assert fact in run("chat", "-c", "new", "-p", asking).stdout


def test_the_repl_takes_a_turn_for_each_line_and_finishes_its_reflection(run):
    Agent()
    output("sleeptime", "--trigger", "step-count", "--steps", "2")
    done = run("chat", stdin="\ufeffhello\r\n\nI prefer tea.\n/exit\nunread\n")
    assert done.returncode == 0
    assert "☾ reflection merged" in done.stdout
    assert (said(Agent()), facts(Agent())) == (["hello", "I prefer tea."], ["- I prefer tea."])


def test_news_from_the_background_waits_for_its_moment(capsys):
    printer = Printer()
    printer(Event("text", "Half a"))
    thread = threading.Thread(target=printer, args=[Event("reflection", "merged")])
    thread.start()
    thread.join()
    printer(Event("text", " sentence."))
    printer.catch_up()
    assert capsys.readouterr().out == "Half a sentence.\n  ☾ merged\n"


@pytest.mark.parametrize("group", [[], ["memory"], ["approval"]])
def test_help_lists_each_command_with_a_whole_sentence(group):
    lines = output(*group, "--help").partition("Commands:")[2].strip().splitlines()
    assert [line for line in lines if line.endswith("...")] == []
    assert len(lines) >= 5


def test_the_release_can_be_asked_for():
    assert output("--version") == f"minilletta {version('minilletta')}\n"


@pytest.mark.parametrize(
    "command", ["sync", "approval on", "approval list", "doctor", "search tea", "sleeptime"]
)
def test_a_script_can_name_a_conversation_to_any_agent_command(agent, command):
    assert output(*command.split(), "-c", "any") == output(*command.split())


def test_naming_a_conversation_never_deletes_the_whole_agent(agent):
    result = CliRunner().invoke(app, ["agents", "delete", agent.id, "--yes", "-c", "any"])
    assert result.exit_code == 2 and agent.folder.exists()


def test_search_marks_a_hit_that_has_none_of_the_words(agent):
    agent.chat("remember: I use pnpm")
    first, *others = output("search", "pnpm").splitlines()
    assert first.endswith("I use pnpm")
    assert {line.endswith("(near a match)") for line in others} == {True}


def test_a_compaction_is_marked(run):
    done = run("chat", stdin=("word " * 200 + "\n") * 3, MINI_LETTA_CONTEXT_WINDOW="1200")
    assert "⇣ compacted" in done.stdout


def test_prompt_recompile_compact_and_reflect(agent):
    agent.chat("I prefer tea.")
    assert "☾ reflection merged" in output("reflect", "--instruction", "Drinks.")
    assert "tea" not in output("prompt")
    assert "Memory or the date has changed" in output("prompt")
    assert "tea" in output("prompt", "--fresh")
    assert agent.memory.head()[:7] in output("recompile")
    assert output("prompt") == output("prompt", "--fresh")
    assert "compacted 2 messages" in output("compact")
    assert output("sleeptime") == "trigger: compaction-event\nsteps: 25\n"


def test_the_memory_commands(agent):
    def memory(*arguments):
        return output("memory", *arguments, "-a", agent.id, "-c", "any")

    assert memory("path") == f"{agent.memory.path}\n"
    save(agent, "偏好.md", note("- 茶"))
    assert memory("tree").split()[-2:] == ["uncommitted", "偏好.md"]
    committed = memory("commit", "-m", "Add tea")
    assert committed.endswith("User: Add tea\n")
    assert memory("tree").split()[-3::2] == ["core", "偏好.md"]
    assert "Revert" in memory("revert", committed[:7])
    assert memory("log").splitlines()[1] == committed.strip()
    assert not (agent.memory.path / "偏好.md").exists()


def test_an_agent_with_only_blocks_can_be_read_and_stays_as_it_is(run, home):
    output("chat", "--version", "v0.2", "-p", "remember: tea")
    before = snapshot(home)
    assert "- tea" in output("prompt")
    assert_refused(run("memory", "log"), "has no git memory yet")
    assert snapshot(home) == before


@pytest.mark.parametrize(
    ("command", "variables", "reason"),
    [
        ("chat -p hi -a ../../x", {}, "cannot be an agent id"),
        ("chat -p hi -c ../x", {}, "cannot be a conversation id"),
        ("chat -p hi --version v9", {}, "no version 'v9'"),
        ("chat -p hi --colour", {}, "No such option"),
        ("chat -p hi", {"MINI_LETTA_CONTEXT_WINDOW": "abc"}, "WINDOW cannot be 'abc'"),
        ("chat -p hi", {"MINI_LETTA_CONTEXT_WINDOW": "0"}, "WINDOW cannot be '0'"),
        ("chat -p hi", {"MINI_LETTA_PROVIDER": "banana"}, "'mock' or 'openai'"),
        ("chat -p hi", {"MINI_LETTA_PROVIDER": "openai"}, "Set MINI_LETTA_MODEL"),
        ("prompt", {}, "does not exist"),
        ("reflect", {}, "does not exist"),
    ],
)
def test_a_slip_gets_one_clear_message_and_writes_nothing(
    run, tmp_path, command, variables, reason
):
    assert_refused(run(*command.split(), **variables), reason)
    assert snapshot(tmp_path) == {}


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("sleeptime --trigger banana", "'compaction-event', 'step-count' or 'off'"),
        ("compact -c missing", "Conversation 'missing' does not exist"),
        ("memory revert abc1234", "no commit 'abc1234'"),
        ("memory commit", "nothing to commit"),
    ],
)
def test_a_slip_leaves_an_existing_agent_as_it_was(run, agent, home, command, reason):
    before = snapshot(home)
    assert_refused(run(*command.split()), reason)
    assert snapshot(home) == before


@pytest.mark.parametrize("variables", [{}, {"GIT_PYTHON_REFRESH": "quiet"}])
def test_a_missing_git_is_named(run, tmp_path, variables):
    assert_refused(run("chat", "-p", "hi", PATH=str(tmp_path), **variables), "Install git")
    assert run("chat", "-p", "hi").stdout == "You said: hi\n"


def test_a_home_that_is_a_file_is_named(run, home):
    home.write_text("")
    assert_refused(run("chat", "-p", "hi"), f"Cannot use {home}")


def test_text_cannot_drive_the_terminal(agent):
    text = "[bold]<img src=x onerror=alert(1)>\x1b[2J\x07\u202e"
    shown = "[bold]<img src=x onerror=alert(1)>\\x1b[2J\\x07\\u202e"
    agent.chat(f"remember: {text}")
    for command in (["chat", "-p", "who am I"], ["prompt", "--fresh"], ["memory", "log"]):
        assert shown in output(*command)


@pytest.mark.parametrize("variables", [NO_UTF8, {"PYTHONIOENCODING": "cp1252"}])
def test_chinese_and_emoji_survive_any_locale(run, variables):
    if variables == NO_UTF8 and not __file__.isascii():
        pytest.skip("under an ASCII locale, Python cannot import from this clone's path")
    run("chat", "-a", "助手", "-p", "记住：小陆🦉", **variables)
    save(Agent(agent_id="助手", mode="read"), "偏好.md", note("- 茶"))
    assert run("memory", "commit", "-a", "助手", **variables).returncode == 0
    assert "- 小陆🦉" in run("chat", "-a", "助手", stdin="我是谁\n", **variables).stdout


def test_a_turn_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "minilletta", "chat", "-p", "hi"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split("|")[-1].strip() for line in report.splitlines()}
    assert "pydantic" in loaded
    assert not loaded & {"httpx", "numpy", "rank_bm25", "rich", "jinja2", "nbformat", "starlette"}


def test_an_empty_message_creates_no_agent(run, home):
    assert_refused(run("chat", "-p", " "), "empty")
    assert not home.exists()


def test_a_piped_line_is_read_no_further_than_the_limit(monkeypatch):
    monkeypatch.setattr(sys, "stdin", stdin := io.StringIO("a" * 3_000_000))
    with pytest.raises(MinillettaError, match="the limit is 1,000,000"):
        app(["chat"], standalone_mode=False)
    assert stdin.tell() < 1_000_100


@pytest.mark.parametrize("loading", ["pydantic", "typer"])
def test_an_interrupt_while_the_command_loads_ends_it_quietly(run, tmp_path, loading):
    (tmp_path / f"{loading}.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    done = run("chat", "-p", "hi", PYTHONPATH=str(tmp_path))
    assert (done.returncode, done.stderr) == (130, "")
