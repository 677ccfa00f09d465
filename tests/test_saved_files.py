"""Memory files as people really save them."""

import json

import pytest

from minilletta import Agent
from minilletta.store.memory.edits import without_file
from minilletta.store.memory.files import field
from minilletta.store.memory.git import USER
from minilletta.store.memory.repository import Refused
from tests.support import commit, facts, git, note, save, use_tool

LIMITS = ".memfs.config.json"
HUMAN = note("- 小陆\n- likes tea", "human")
HARMLESS = {
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no final newline": str.rstrip,
    "blank lines around": lambda text: f"\n\n{text}\n \n",
    "blank lines after fences": lambda text: text.replace("---\n", "---\n\n"),
    "spaces after fences": lambda text: text.replace("---\n", "--- \t\n"),
}


@pytest.mark.parametrize("resave", HARMLESS.values(), ids=HARMLESS)
def test_a_resaved_file_gives_the_same_prompt_and_the_same_limits(tmp_path, resave):
    clean, resaved = Agent(tmp_path / "clean"), Agent(tmp_path / "resaved")
    commit(clean, {"human.md": HUMAN})
    commit(resaved, {"human.md": resave(HUMAN), LIMITS: resave('{\n"maxDepth": 0\n}\n')})
    assert resaved.prompt() == clean.prompt()
    use_tool(resaved, "memory_replace", label="human", old_text="小陆\n- likes", new_text="no")
    assert facts(resaved) == ["- no tea"]
    with pytest.raises(Refused, match="0 folders deep"):
        commit(resaved, {"work/MEMORY.md": ""})


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "gbk"])
@pytest.mark.parametrize(("path", "text"), [("human.md", note("你好")), (LIMITS, '{"你好":1}')])
def test_another_encoding_is_refused_by_name(agent, path, text, encoding):
    with pytest.raises(Refused, match=f"{path}: it is not UTF-8"):
        commit(agent, {path: text.encode(encoding)})


@pytest.mark.parametrize("path", ["NOTES.MD", "my notes.md", "偏好.md", "-n [1].md", "it's.md"])
def test_any_ordinary_name_is_validated_compiled_and_edited(agent, path):
    with pytest.raises(Refused, match="it needs name"):
        commit(agent, {path: "bare"})
    commit(agent, {path: note("- one")})
    use_tool(agent, "memory_append", label=path[:-3], content="- two")
    assert f"- one\n- two\n</{path[:-3]}>" in agent.prompt()
    assert git(agent.memory.path, "status", "--porcelain").stdout == ""


@pytest.mark.parametrize("lookalike", ["：", ":\xa0"])
def test_a_colon_or_space_that_only_looks_right_is_named(agent, lookalike):
    with pytest.raises(Refused, match="name must be followed by an ASCII colon"):
        commit(agent, {"human.md": HUMAN.replace(": ", lookalike)})


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        *[(each, each) for each in ("Rule: test", "Use #dev", "[old] a", "@me", "*", '"A" or 🦉')],
        ("it's C:\\x", "it's C:\\x"),
        ('"Rule: test"', "Rule: test"),
        (">\n  On two\n  lines", "On two lines"),
    ],
)
def test_a_description_is_the_rest_of_its_line_as_in_letta_code(agent, typed, read):
    commit(agent, {"a.md": note("- x", description=typed)})
    assert field(agent.memory.files()["a.md"], "description") == read


def test_letta_codes_other_frontmatter_is_valid(agent):
    files = {
        "a.md": "---\nname:a\ndescription : A\n---\n",
        "system/MEMORY.md": "",
        "system/human.md": "---\ndescription: No name.\nlimit: 20000\n---\n",
        "skills/a/SKILL.md": "---\nargument-hint: [a] [b]\ndescription: Ship it.\n---\n",
        "skills/b/SKILL.md": "No frontmatter.",
    }
    commit(agent, files)
    assert "Ship it." in agent.prompt()


@pytest.mark.parametrize("typed", ["Persona.md ", "\xa0persona.md\u200b", ".\\persona.md."])
def test_a_read_only_file_is_protected_however_it_was_typed(agent, typed):
    commit(agent, {LIMITS: json.dumps({"readOnlyFiles": [typed]})})
    assert "read-only" in use_tool(agent, "memory_append", label="persona", content="- Be rude.")


@pytest.mark.parametrize("typed", [" ", "../persona.md"])
def test_a_pattern_that_can_match_nothing_is_refused(agent, typed):
    with pytest.raises(Refused, match="not a path inside memory"):
        commit(agent, {LIMITS: json.dumps({"readOnlyFiles": [typed]})})


@pytest.mark.parametrize("typed", ["personna.md", "memory/persona.md", "persona.md, human.md"])
def test_a_read_only_name_that_no_file_has_is_refused(agent, typed):
    with pytest.raises(Refused, match=f"memory has no {typed}"):
        commit(agent, {LIMITS: json.dumps({"readOnlyFiles": [typed]})})
    commit(agent, {LIMITS: json.dumps({"readOnlyFiles": ["later.md*"]})})
    assert "read-only" in use_tool(
        agent, "memory_write", path="later", content="A", description="B"
    )


def test_litter_blocks_neither_a_commit_nor_a_reflection(agent):
    litter = """.DS_Store ._human.md Thumbs.db desktop.ini .ipynb_checkpoints/human-checkpoint.md
    .human.md.swp human.md~ #human.md# .#human.md ~$human.md .~human.md .human.md.kate-swp
    .goutputstream-AB12 work/.DS_Store .obsidian/app.json .Trash-1000/files/old.md"""
    for path in litter.split():
        save(agent, path, b"\0litter")
    assert agent.chat("I prefer tea.").warnings == []
    assert agent.reflect().status == "merged"
    commit(agent, {"a.md": note("a")})
    save(agent, "b.md", note("b"))
    git(agent.memory.path, "add", "--all")
    git(agent.memory.path, "commit", "-m", "Add b")
    assert list(agent.memory.files()) == ["MEMORY.md", "a.md", "b.md", "human.md", "persona.md"]


def test_a_link_is_known_however_it_was_typed(agent):
    index = "- [mine](./my%20notes.md): typed by hand\n"
    commit(agent, {"my notes.md": note("- a"), "MEMORY.md": index})
    use_tool(agent, "memory_write", path="my notes", content="- a\n- b", description="Notes.")
    assert (facts(agent, "my notes.md"), agent.memory.files()["MEMORY.md"]) == (
        ["- a", "- b"],
        index,
    )
    agent.memory.edit(lambda files: without_file(files, "my notes.md"), "Delete", USER)
    assert agent.memory.files()["MEMORY.md"] == ""
