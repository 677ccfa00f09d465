"""Writing, moving and deleting whole files loses nothing that it was not asked to."""

import os

import pytest

from minilletta import Agent
from minilletta.store.memory.files import field
from tests.support import commit, facts, git, note, save, use_tool

SCRIPT = "#!/bin/sh\necho one\n"
INDEX = "## Active\n- [Summer trip](y.md): pay by 3 March [firm]\n\n## Done\n"


def write(agent, path, content="text", description="A note."):
    result = use_tool(agent, "memory_write", path=path, content=content, description=description)
    assert result.status == "ok", result


def test_frontmatter_in_the_content_is_kept(agent):
    write(agent, "people/ada.md", "---\nname: Ada Lovelace\nallergy: nuts\n---\n- A sister")
    text = agent.memory.files()["people/ada.md"]
    kept = [field(text, key) for key in ("name", "allergy", "description")]
    assert kept == ["Ada Lovelace", "nuts", "A note."] and text.endswith("---\n- A sister\n")


def test_a_fact_can_be_saved_after_its_file_was_deleted(agent):
    use_tool(agent, "memory_delete", path="human.md")
    assert "human.md" not in agent.memory.files()
    agent.chat("remember: tea")
    assert facts(agent) == ["- tea"]


@pytest.mark.parametrize(
    ("old", "new", "text"),
    [
        ("skills/a/run.sh", "skills/a/go.sh", SCRIPT),
        ("skills/a/ref.md", "skills/a/more.md", "# Plain\n"),
        ("skills/a/SKILL.md", "skills/b/SKILL.md", note("x", description="A.\n# why\ntries: 3")),
    ],
)
def test_a_renamed_file_has_the_same_bytes(agent, old, new, text):
    commit(agent, {old: text})
    use_tool(agent, "memory_rename", path=old, new_path=new)
    assert {p: t for p, t in agent.memory.files().items() if "skills" in p} == {new: text}


@pytest.mark.parametrize(
    ("new", "index", "text"),
    [
        ("plans/trip.md", "plans/MEMORY.md", INDEX.replace("y.md", "trip.md")),
        ("old/trip.md", "old/MEMORY.md", "- [trip](trip.md): pay by 3 March [firm]\n"),
    ],
)
def test_a_renamed_file_keeps_its_note_in_the_index(agent, new, index, text):
    commit(agent, {"plans/y.md": note("x"), "plans/MEMORY.md": INDEX})
    use_tool(agent, "memory_rename", path="plans/y.md", new_path=new)
    assert agent.memory.files()[index] == text
    assert "(y.md)" not in agent.memory.files()["plans/MEMORY.md"]


def test_an_index_follows_a_new_description_and_a_deletion(agent):
    for description in ("Paris in May", "Rome [draft]"):
        write(agent, "plans/x.md", description=description)
    assert agent.memory.files()["plans/MEMORY.md"] == "- [x](x.md): Rome [draft]\n"
    use_tool(agent, "memory_delete", path="plans/x.md")
    assert agent.memory.files()["plans/MEMORY.md"] == ""


@pytest.mark.skipif(os.name == "nt", reason="Windows has no execute bit")
def test_an_edited_script_stays_executable(agent):
    path = "skills/a/run.sh"
    save(agent, path, SCRIPT)
    (agent.memory.path / path).chmod(0o755)
    git(agent.memory.path, "add", "--chmod=+x", path)
    git(agent.memory.path, "commit", "--no-verify", "-m", "Add a script")
    use_tool(agent, "memory_replace", label=path, old_text="one", new_text="two")
    assert "two" in agent.memory.files()[path] and os.access(agent.memory.path / path, os.X_OK)
    assert git(agent.memory.path, "ls-tree", "HEAD", path).stdout.startswith("100755")


def test_a_save_under_v0_2_does_not_bring_back_the_first_persona(agent):
    commit(agent, {"persona.md": note("- I answer at length.", "persona")})
    Agent(version="v0.2").chat("remember: tea")
    assert facts(Agent()) == ["- tea"] and "brief" not in agent.memory.files()["persona.md"]


def test_a_skill_does_not_make_every_turn_start_git(agent, monkeypatch):
    commit(agent, {"skills/a/SKILL.md": note("x")})
    monkeypatch.setattr(agent.memory, "git", lambda *args: pytest.fail(f"git {args[0]} ran"))
    assert agent.memory.loose_edits() == []


@pytest.mark.parametrize(("path", "line"), [("human", "- tea"), ("memory", "- [human](human.md)")])
def test_a_write_drops_lines_only_if_the_call_says_so_and_then_shows_them(agent, path, line):
    agent.chat("remember: tea")
    before, arguments = agent.memory.files(), {"path": path, "content": "- x", "description": "X."}
    assert use_tool(agent, "memory_write", **arguments).status == "error"
    assert agent.memory.files() == before
    result = use_tool(agent, "memory_write", **arguments, overwrite=True)
    assert result.status == "ok" and line in result.splitlines()


def test_a_deletion_shows_what_went(agent):
    agent.chat("remember: tea")
    assert use_tool(agent, "memory_delete", path="human").endswith("gone:\n- tea")


@pytest.mark.parametrize(
    ("line", "old"),
    [("likes steak", "tea"), ("port 25000", "2500"), ("can't swim", "can"), ("喜欢茶叶蛋", "茶")],
)
def test_a_replacement_never_cuts_into_a_word(agent, line, old):
    agent.chat(f"remember: {line}")
    result = use_tool(agent, "memory_replace", label="human", old_text=old, new_text="coffee")
    assert (result.status, facts(agent)) == ("error", [f"- {line}"])
