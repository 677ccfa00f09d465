"""What "Saved" promises, and what is left when a disk does not keep that promise."""

import os
import stat

import pytest

from minilletta import Agent, MinillettaError
from minilletta.settings import Settings
from minilletta.store import disk
from minilletta.store.memory.damage import damage, recover
from minilletta.store.memory.git import USER
from tests.support import commit, facts, git, note, snapshot

posix_only = pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes or syncs")


def stored(memory, name):
    sha = git(memory.path, "rev-parse", name).stdout.strip()
    return memory.git_dir / "objects" / sha[:2] / sha[2:]


def cut(file, share=0.0):
    file.chmod(0o600)
    os.truncate(file, int(file.stat().st_size * share))


@posix_only
def test_a_commit_returns_once_its_objects_ref_files_and_folders_are_synced(agent, monkeypatch):
    synced, memory = set(), agent.memory
    monkeypatch.setattr(disk, "scratch_roots", [])
    monkeypatch.setattr(os, "fsync", lambda file: synced.add(os.fstat(file).st_ino))
    files = {"a/MEMORY.md": "", "a/b.md": note("- tea")}
    memory.edit(lambda old: old | files, "Add", USER)
    ref, file = memory.git_dir / "refs/heads/main", memory.path / "a/b.md"
    folders = [stored(memory, name).parent for name in ("HEAD", "HEAD:a", "HEAD:a/b.md")]
    for path in (*folders, ref, ref.parent, file, file.parent, memory.path):
        assert path.stat().st_ino in synced, path
    assert memory.git("config", "--get-regexp", "core.fsync").split()[-1] in ("all", "true")


@posix_only
def test_a_new_home_is_its_owners_alone(tmp_path):
    agent = Agent(home := tmp_path / "new" / "home")
    for folder in (home, agent.memory.path.parent, agent.memory.path):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700


@pytest.mark.parametrize("share", [0, 0.5])
@pytest.mark.parametrize(
    "lost",
    [
        ".git/refs/heads/main",
        ".git/HEAD",
        ".git/index",
        "persona.md",
        "@HEAD",
        "@HEAD:human.md",
        "@HEAD~:human.md",
        "@HEAD~2",
        "@HEAD^{tree} .git/refs/heads/main persona.md",
        "@HEAD @HEAD^{tree} @HEAD:human.md .git/refs/heads/main .git/logs/refs/heads/main",
    ],
)
def test_damage_is_named_and_every_fact_is_recovered(agent, lost, share):
    for body in ("- A", "- A\n- B"):
        commit(agent, {"human.md": note(body)})
    memory, before = agent.memory, agent.memory.files()
    paths = [stored(memory, n[1:]) if n[0] == "@" else memory.path / n for n in lost.split()]
    for path in paths:
        cut(path, share)
    memory, untouched = Agent(mode="read").memory, snapshot(memory.path)
    assert damage(memory) and snapshot(memory.path) == untouched
    assert recover(memory)
    git(memory.path, "fsck", "--strict")
    assert (damage(memory), memory.files(), memory.loose_edits()) == ([], before, [])
    Agent().chat("remember: C")
    assert facts(Agent()) == ["- A", "- B", "- C"]


def test_an_emptied_ref_names_the_command_that_mends_it_and_an_emptied_file(agent, run):
    commit(agent, {"human.md": note("- A")})
    cut(agent.memory.path / "human.md")
    cut(agent.memory.git_dir / "refs/heads/main")
    with pytest.raises(MinillettaError, match="minilletta repair"):
        Agent().chat("hi")
    assert "refs/heads/main is empty" in run("repair").stdout.replace("\\", "/")
    assert (agent.memory.path / "human.md").read_text() == note("- A")


def test_a_sound_repository_and_its_drafts_are_left_alone(agent):
    (agent.memory.path / "human.md").write_text("a draft")
    assert (damage(agent.memory), recover(agent.memory)) == ([], [])
    assert agent.memory.loose_edits() == ["human.md"]


def test_an_older_home_and_a_new_remote_are_closed_to_other_users(agent, tmp_path):
    agent.folder.chmod(0o755)
    Agent(agent.home, settings=Settings(remote_root=str(tmp_path))).chat("remember: I like tea")
    for folder in agent.folder, tmp_path / "agent-default.git":
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_a_turn_does_not_advise_committing_a_file_that_was_cut_short(agent):
    agent.chat("remember: I am allergic to peanuts")
    (file := agent.memory.path / "human.md").write_bytes(file.read_bytes()[:-12])
    [warning] = agent.chat("Hello").warnings
    assert "minilletta doctor" in warning and "memory commit" not in warning
