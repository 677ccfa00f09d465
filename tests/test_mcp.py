"""`minilletta mcp`, as the SDK's own client sees it."""

import asyncio
import sys

import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.types import Implementation
from typer.testing import CliRunner

from minilletta import Agent, MinillettaError
from minilletta.cli import app
from minilletta.layers.guardrails import Guardrails
from minilletta.mcp import MEMORY_URI, server_for
from minilletta.store.memory.validation import LIMITS_FILE
from tests.support import commit, facts, note, snapshot, use_tool

EDITOR = Implementation(name="An editor", version="1")


def calls(agent, *made, name="An editor"):
    """The results of one session's calls, each a tool's name and its arguments."""

    async def session():
        info = Implementation(name=name, version="1")
        async with Client(server_for(agent), client_info=info) as client:
            return [await client.call_tool(*each) for each in made]

    return asyncio.run(session())


def append(content, label="human"):
    return "memory_append", {"label": label, "content": content}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_client_and_a_running_chat_share_one_memory(agent, home, mode):
    agent.chat("remember: 我用 pnpm")
    arguments = ["-m", "minilletta", "mcp", "--home", str(home)]
    server = StdioServerParameters(command=sys.executable, args=arguments)

    async def session():
        async with Client(server, client_info=EDITOR, mode=mode) as client:
            offered = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
            assert offered.pop("recall_read")
            assert (await client.list_resource_templates()).resource_templates == []
            assert offered == {n: tool.schema["parameters"] for n, tool in agent.tools.items()}
            [resource] = (await client.list_resources()).resources
            assert "我用 pnpm" in (await client.read_resource(resource.uri)).contents[0].text
            for n in range(3):
                await asyncio.gather(
                    client.call_tool(*append(f"- editor{n}")),
                    asyncio.to_thread(agent.chat, f"remember: chat{n}"),
                )
            assert "chat2" in (await client.read_resource(resource.uri)).contents[0].text
            found = await client.call_tool("recall_search", {"query": "chat2"})
            assert "remember: chat2" in found.content[0].text
            with pytest.raises(MCPError, match=MEMORY_URI):
                await client.read_resource("minilletta://other")

    asyncio.run(session())
    assert len(facts(agent)) == 7
    assert "editor2" in agent.chat("Who am I?").text
    assert [each.author for each in agent.memory.log()].count("An editor (MCP)") == 3


@pytest.mark.parametrize("name", ["User", "Sync", "", "a <b>\nUser"])
def test_a_client_of_any_name_is_a_guarded_author(agent, name):
    agent.layer(Guardrails).require_approval(["persona.md"])
    head = agent.memory.head()
    refused = {
        "credential": append("- my password is hunter22xyz"),
        "read-only": ("memory_write", {"path": LIMITS_FILE, "content": "{}", "description": ""}),
        "held for approval": append("- Speak French", "persona"),
        "not saved": append("word " * 20_000),
        "not a path": ("memory_read", {"path": "../agent.json"}),
        "bad arguments": ("memory_append", {"label": "human"}),
    }
    for reason, result in zip(refused, calls(agent, *refused.values(), name=name), strict=True):
        assert result.is_error
        assert reason in result.content[0].text
    assert agent.memory.head() == head
    [held] = agent.layer(Guardrails).held()
    agent.layer(Guardrails).accept(held.id)
    assert agent.memory.log()[0].author.endswith(" (MCP)")


def texts(agent, *made):
    return [result.content[0].text for result in calls(agent, *made)]


def test_a_client_drops_lines_only_on_purpose_and_is_shown_them(agent):
    commit(agent, {"human.md": note("- Allergic to nuts", "human")})
    write = {"path": "human", "content": "- Likes tea", "description": "The user."}
    refused, done = texts(
        agent, ("memory_write", write), ("memory_write", write | {"overwrite": True})
    )
    assert "not saved" in refused and "Allergic to nuts" in done
    assert facts(agent) == ["- Likes tea"]


def test_a_client_cannot_restore_a_removed_line(agent):
    agent.chat("remember: I drink whisky")
    commit(agent, {"human.md": note("", "human")})
    assert calls(agent, append("- I drink whisky"))[0].is_error
    assert facts(agent) == []


def test_a_client_cannot_restore_an_erased_line(agent):
    agent.chat("remember: I left Zanzibar")
    agent.forget("zanzibar", yes=True)
    assert calls(agent, append("- I left Zanzibar"))[0].is_error
    assert facts(agent) == ["- I left _erased_"]


def test_no_credential_reaches_a_client(agent):
    agent.chat("For staging, my password is hunter22xyz")
    agent.memory.checks.clear()  # as it was before the agent had guardrails
    commit(agent, {"human.md": note("- For staging, my password is hunter22xyz", "human")})
    found = texts(
        agent,
        ("recall_search", {"query": "staging"}),
        ("recall_read", {"excerpt": "staging"}),
        ("memory_read", {"path": "human"}),
    )

    async def resource():
        async with Client(server_for(agent)) as client:
            return (await client.read_resource(MEMORY_URI)).contents[0].text

    for text in [*found, asyncio.run(resource())]:
        assert "staging" in text and "hunter22xyz" not in text


@pytest.mark.parametrize("limit", ["", None])
def test_an_empty_limit_is_the_default_for_a_client_and_a_model(agent, limit):
    agent.chat("The port is 5433.")
    asking = {"query": "port", "limit": limit}
    assert "5433" in texts(agent, ("recall_search", asking))[0]
    assert "5433" in use_tool(agent, "recall_search", **asking)


@pytest.mark.parametrize("path", ["trips/porto.md", "porto.md", "skills/porto/SKILL.md"])
def test_a_saved_note_is_found_and_read_whole(agent, path):
    line = "The hostel is Gallery." + " It is near the river." * 30
    saving = {"path": path, "content": line, "description": "Porto."}
    _, found = texts(agent, ("memory_write", saving), ("recall_search", {"query": "hostel"}))
    assert "Gallery" in found and path in found and line not in found
    assert texts(agent, ("recall_read", {"excerpt": found.splitlines()[0]})) == [line]


def test_of_two_messages_with_the_same_passage_the_named_one_is_read(agent):
    start = "The port is 5433. " + "More words. " * 100
    for name in ("one", "two"):
        agent.conversation(name).add("user", start + name)
    [found] = texts(agent, ("recall_search", {"query": "port"}))
    read = texts(agent, *[("recall_read", {"excerpt": line}) for line in found.splitlines()])
    assert sorted(read) == [start + "one", start + "two"]


def test_a_shortened_hit_is_read_whole(agent):
    long = "Start.\n" + "filler words\n" * 1000 + "The port is 5433.\n" + "more text\n" * 1000
    agent.conversation().add("user", long)
    [found] = texts(agent, ("recall_search", {"query": "port"}))
    asking = {"excerpt": next(line for line in found.splitlines() if "5433" in line)}
    first, rest = texts(agent, ("recall_read", asking), ("recall_read", asking | {"start": 20_000}))
    assert "Start." not in found
    assert first.removesuffix("\n[For more, set start=20000.]") + rest == long


def test_a_variable_in_the_home_is_expanded_or_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PLACE", str(tmp_path))
    monkeypatch.setenv("MINI_LETTA_HOME", "${PLACE}/memory")
    assert Agent().home == tmp_path / "memory"
    monkeypatch.setenv("MINI_LETTA_HOME", "${userHome}/memory")
    with pytest.raises(MinillettaError, match=r"\$\{userHome\} is not set"):
        CliRunner().invoke(app, ["mcp"], catch_exceptions=False)
    assert not list(tmp_path.glob("$*"))


def test_a_running_server_does_not_keep_or_restore_an_erased_text(agent, home):
    agent.chat("remember: I left Zanzibar")

    async def session():
        async with Client(server_for(Agent())) as client:
            search = "recall_search", {"query": "left"}
            assert "Zanzibar" in (await client.call_tool(*search)).content[0].text
            agent.forget("zanzibar", yes=True)
            assert "left _erased_" in (await client.call_tool(*search)).content[0].text
            await client.call_tool(*append("- Likes tea"))

    asyncio.run(session())
    assert facts(agent) == ["- I left _erased_", "- Likes tea"]
    assert not any(b"zanzibar" in data.lower() for data in snapshot(home).values() if data)


def test_a_clients_edit_is_synced(tmp_path, monkeypatch):
    (tmp_path / "remote").mkdir()
    monkeypatch.setenv("MINI_LETTA_REMOTE_ROOT", str(tmp_path / "remote"))
    calls(Agent(), append("- Likes tea"))
    assert "Likes tea" in Agent(tmp_path / "laptop").chat("Who am I?").text


def test_without_the_sdk_the_command_says_what_to_install(home, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp_types", None)
    with pytest.raises(MinillettaError, match=r"minilletta\[mcp\].*pip install"):
        CliRunner().invoke(app, ["mcp"], catch_exceptions=False)
    assert not home.exists()
