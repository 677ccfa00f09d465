"""Erasing a text from a home, and keeping it from coming back through sync."""

import hashlib
import json
import os
import re
import subprocess
import sys
import threading

import pytest
from typer.testing import CliRunner

from minilletta import Agent, MinillettaError
from minilletta.cli.forget import commands
from minilletta.core.clock import Clock
from minilletta.core.messages import Message, Reply
from minilletta.forget.record import unfinished
from minilletta.forget.spellings import Eraser
from minilletta.layers.git_memory import GitMemory
from minilletta.layers.guardrails import Guardrails
from minilletta.layers.reflection import Reflection
from minilletta.layers.sync import Sync
from minilletta.models.mock import MockModel
from minilletta.models.mock.rules import RULES
from minilletta.models.scripted import ScriptedModel
from minilletta.settings import Settings
from tests.support import call, calling, commit, facts, git, note, said, save, snapshot, use_tool

SECRET = "Zanzibar"
TRAILERS = "--format=%(trailers:key=Source,key=At,key=Replaces)"


def copies(folder, *words):
    """The files that hold any of `words`, with git's objects unpacked. It shares no code."""
    stored = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for objects in folder.rglob("objects"):
        command = [
            "git",
            f"--git-dir={objects.parent}",
            "cat-file",
            "--batch-all-objects",
            "--batch",
        ]
        stored[objects] = subprocess.run(command, capture_output=True, check=True).stdout
    words = [form for word in words or [SECRET] for form in (word, json.dumps(word)[1:-1])]
    return [
        path
        for path, data in stored.items()
        for text in [f"{path.relative_to(folder)} {data.decode(errors='ignore')}".casefold()]
        if any(word.casefold() in text for word in words)
    ]


def assert_sound(agent):
    git(agent.memory.path, "fsck", "--strict")
    assert git(agent.memory.path, "status", "--porcelain").stdout == ""
    assert agent.layer(GitMemory).audit() == [] and not unfinished(agent.folder)


def forget(*args, stdin="", **env):
    return CliRunner().invoke(commands, args, stdin, env, catch_exceptions=False)


def history(agent):
    return [(each.author, each.date, len(each.parents)) for each in agent.memory.log()]


def lived_in(agent):
    agent.chat("remember: I use pnpm")
    agent.chat(f"remember: I always holiday in {SECRET}", "trip")
    agent.chat(f"I prefer the beaches of {SECRET.upper()}.")
    agent.reflect()
    agent.chat("remember: I play the cello")
    return agent


def test_no_byte_is_left_and_everything_else_survives(agent, home):
    lived_in(agent).compact("trip")
    folder, memory = agent.folder, agent.memory.path
    use_tool(agent, "memory_write", path=f"{SECRET}/{SECRET}.md", content="Sun", description=SECRET)
    agent.layer(Guardrails).require_approval()
    use_tool(agent, "memory_append", label="persona", content=f"- Praise {SECRET}")
    thought = Reply("Hm.", reasoning=SECRET, extra={"signed": SECRET})
    odd = calling(call("nothing", **{SECRET: [SECRET.lower()]}))
    models = {"model": ScriptedModel(odd, thought), "reflection_model": MockModel()}
    Agent(**models, system=f"Avoid {SECRET}.").chat("hi", f"{SECRET} 2")
    (folder / "conversations/trip/damaged.txt").write_text(f'{{"content":"{SECRET}')
    (folder / "recall.index").write_text(SECRET)
    git(memory, "tag", "-am", f"Back from {SECRET}", f"after-{SECRET}")
    for text in (SECRET, "cats"):
        save(agent, "draft.txt", f"{text} and dogs")
        git(memory, "stash", "--include-untracked")
    git(memory, "gc", "-q")
    log, before = agent.conversation().messages(), history(agent)
    unread = agent.layer(Reflection).unread(agent.conversation())

    untouched = snapshot(home)
    listed = agent.forget(SECRET.lower())
    assert snapshot(home) == untouched and not listed.erased
    assert {"memory/human.md", "agent.json", "conversations/trip/damaged.txt"} < set(listed.places)

    old_ids = set(git(memory, "rev-list", "--all", "--reflog").stdout.split())
    held, sources = agent.layer(Guardrails).held()[0], git(memory, "log", TRAILERS).stdout
    assert agent.forget(SECRET.lower(), yes=True).left == []
    assert copies(home) == []
    old_ids -= set(git(memory, "rev-list", "--all", "--reflog").stdout.split())
    assert old_ids and copies(home, held.id, *(sha[:7] for sha in old_ids)) == []
    assert "Source: " in sources and git(memory, "log", TRAILERS).stdout == sources
    assert_sound(agent)
    assert history(agent) == before
    assert facts(agent)[::3] == ["- I use pnpm", "- I play the cello"]
    assert git(memory, "show", "stash@{1}^3:draft.txt").stdout == "_erased_ and dogs"
    assert [m.id for m in agent.conversation().messages()] == [m.id for m in log]
    assert agent.layer(Reflection).unread(agent.conversation()) == unread
    agent.layer(Guardrails).accept(agent.layer(Guardrails).held()[0].id)
    for conversation in ("default", "trip", "_erased_ 2"):
        turn = agent.chat("who am I", conversation)
        assert "cello" in turn.text and not turn.warnings
    assert not agent.search(SECRET) and copies(home) == []


@pytest.mark.parametrize(
    "text",
    ["威士忌", "Crème 🦉 brûlée", 'say "hi" to C:\\new', "two\nlines", "<transcript> x1", "4821"],
)
def test_every_spelling_goes_and_records_stay_valid(text):
    eraser = Eraser(text)
    for stored in (text, text.upper(), text.replace("<", "&lt;").replace("è", "e\u0300")):
        for ascii_only in (True, False):
            arguments = json.dumps({"content": f"a {stored} b"}, ensure_ascii=ascii_only)
            line = {"id": "msg-4821", "content": stored, "toolCalls": [{"arguments": arguments}]}
            raw = json.dumps(line, ensure_ascii=ascii_only).encode()
            assert json.loads(eraser.record(raw)) == {
                "id": "msg-4821",
                "content": "_erased_",
                "toolCalls": [{"arguments": '{"content":"a _erased_ b"}'}],
            }
            assert eraser.record(raw[:-2]).count(b"_erased_") >= 2  # a damaged line


def test_the_start_of_a_long_text_goes_from_a_subject_that_cut_it(agent, home):
    code = "quince-" + "lantern-" * 9 + "end"
    agent.chat(f"remember: the gate opens to {code}")
    agent.forget(code, yes=True)
    assert copies(home, "quince") == []


def test_a_revert_is_still_known_by_its_new_hash_and_loose_edits_stay(agent):
    agent.chat(f"remember: {SECRET}")
    agent.chat("remember: cats")
    agent.memory.revert("HEAD")
    save(agent, "draft.md", note(f"{SECRET} or bust").encode("utf-16"))
    agent.forget(SECRET, yes=True)
    assert agent.memory.log()[0].subject == f"Revert {agent.memory.log()[1].sha[:7]}"
    assert (agent.memory.path / "draft.md").read_text("utf-16") == note("_erased_ or bust")
    assert facts(agent) == []


def test_blocks_are_erased_without_git(home):
    agent = Agent(version="v0.2")
    agent.chat(f"remember: I left {SECRET}")
    agent.forget(SECRET, yes=True)
    assert copies(home) == [] and "I left _erased_" in agent.chat("who am I").text


def test_two_erasures_never_give_two_files_one_name(agent):
    commit(agent, {"alice.md": note("One"), "bruno.md": note("Two")})
    for name in ("alice", "bruno"):
        agent.forget(name, yes=True)
    assert [facts(agent, f"_erased{n}_.md") for n in ("", 2)] == [["One"], ["Two"]]


@pytest.mark.parametrize("text", ["", " \n", "e", "the", "...", "human", "erased", "x" * 10_001])
def test_text_that_is_empty_or_in_every_agent_is_refused(agent, home, text):
    before = snapshot(home)
    with pytest.raises(MinillettaError, match="Give"):
        agent.forget(text, yes=True)
    assert snapshot(home) == before


def test_the_list_shows_each_copy_without_the_json_around_it(agent):
    agent.chat(f"remember: I left {SECRET} in May")
    places = agent.forget(SECRET).places
    assert places["memory/human.md"] == [f"- I left [{SECRET}] in May"]
    assert places["conversations/default/messages.jsonl"][:2] == [
        f"remember: I left [{SECRET}] in May",
        f"- I left [{SECRET}] in May",
    ]


def test_an_id_that_is_a_hash_of_the_message_is_not_passed_over_in_silence(agent):
    imported = Message(id=f"list-{'a1' * 8}", role="user", content=f"I left {SECRET}")
    agent.conversation("list-1").write(imported)
    assert "conversations/list-1" in agent.forget(SECRET, yes=True).left[0]


def test_a_model_cannot_erase(agent):
    def wipe() -> str:
        """Erase."""
        return str(agent.forget(SECRET, yes=True))

    turn = Agent(model=ScriptedModel(calling(call("wipe")), "Oh."), tools=[wipe]).chat(SECRET)
    assert "Only the owner" in repr(turn) and said(agent) == [SECRET]


def test_the_command_lists_asks_and_covers_every_agent(home):
    for id in ("one", "two"):
        Agent(agent_id=id).chat(f"remember: I was born in {SECRET}")
    Agent(agent_id="one").chat("Zanzibari food is good, and so is Zanziber.")
    asked = forget(SECRET, stdin="n\n")
    assert asked.exit_code == 1 and copies(home)
    assert all(
        part in asked.stdout for part in ("two: Found", "[Zanzibar]i", "Zanziber", "backups")
    )
    assert forget(SECRET, stdin="y\n").exit_code == 0
    assert copies(home, f"in {SECRET}") == [] and copies(home, "Zanzibari food")
    assert forget(SECRET, "--inside-words", "--yes").exit_code == 0 and copies(home) == []


KILLED = """
import itertools, os, sys
from minilletta import Agent
agent, steps = Agent(), itertools.count()
def die(event, args):
    if event in ("os.rename", "os.remove", "subprocess.Popen") and next(steps) == int(sys.argv[1]):
        os._exit(9)
sys.addaudithook(die)
agent.forget(sys.argv[2], yes=True)
"""


@pytest.mark.parametrize("step", range(5, 45, int(os.getenv("EVERY", "11"))))
def test_a_killed_run_leaves_a_home_that_opens_and_a_second_run_finishes(agent, home, step):
    before = history(lived_in(agent))
    assert subprocess.run([sys.executable, "-c", KILLED, str(step), SECRET]).returncode == 9
    turn = Agent().chat("who am I", "trip")
    assert "cello" in turn.text and "memory commit" not in str(turn.warnings)
    if unfinished(agent.folder):
        assert "minilletta forget" in str(turn.warnings)
        with pytest.raises(MinillettaError, match=r"has not finished|nothing to commit"):
            agent.memory.commit_loose_edits("Keep my edits")
    assert forget(stdin=f"{SECRET}\ny\n").exit_code == 0
    assert copies(home) == [] and history(agent) == before
    assert_sound(Agent())


def test_a_turn_that_is_under_way_loses_nothing(agent, home):
    lived_in(agent)
    erasing = threading.Thread(target=agent.forget, args=(SECRET, True))
    old_head = agent.memory.head()

    def while_thinking(request):
        if not erasing.ident:
            erasing.start()
            while agent.memory.head() == old_head and erasing.is_alive():
                erasing.join(0.02)

    Agent(model=MockModel(rules=[while_thinking, *RULES])).chat(f"remember: I fly to {SECRET} soon")
    erasing.join()
    assert copies(home) == []
    assert facts(agent)[-1] == "- I fly to _erased_ soon"
    assert said(agent)[-1] == "remember: I fly to _erased_ soon"
    assert_sound(agent)


def test_searches_go_on_during_an_erasure_and_keep_no_copy(agent, home):
    erasing = threading.Thread(target=lived_in(agent).forget, args=(SECRET, True))
    erasing.start()
    while erasing.is_alive():
        assert "cello" in agent.search("cello")[0].message.content
        erasing.join(0.01)
    assert copies(home) == []


@pytest.fixture
def machines(tmp_path):
    """Two machines that both know the secret, and the command as either would run it."""
    (root := tmp_path / "remote").mkdir()
    a, b = (Agent(tmp_path / name, settings=Settings(remote_root=str(root))) for name in "ab")
    a.chat(f"remember: I was born in {SECRET}")
    b.chat("who am I")

    def run(agent, *args, stdin=""):
        place = {"MINI_LETTA_HOME": str(agent.home), "MINI_LETTA_REMOTE_ROOT": str(root)}
        return forget(*args, "--yes", stdin=stdin, **place).exit_code

    return a, b, run


def test_a_second_machine_asks_its_owner_and_keeps_its_own_facts(machines, tmp_path):
    a, b, run = machines
    old_head = a.memory.head()
    assert run(a, SECRET) == 1  # the remote still holds it
    b.chat("remember: pushed meanwhile")
    assert "forget --sync" in " ".join(a.chat("remember: after erasing").warnings)
    assert copies(a.home) == [] and copies(tmp_path / "remote")
    assert run(a, "--sync", stdin=f"{SECRET}\n") == 0
    assert copies(a.home) == copies(tmp_path / "remote") == []
    assert "another machine" in " ".join(b.chat("remember: only on b").warnings)
    for wrong in ("Zanzibra\n", "\n"):
        with pytest.raises(MinillettaError, match="not the text"):
            run(b, "--sync", stdin=wrong)
    assert b.layer(Sync).sync().failed and copies(tmp_path / "remote") == []
    assert run(b, SECRET.lower(), "--sync") == 0
    assert not a.chat("hi").warnings and copies(tmp_path, SECRET, old_head[:7]) == []
    assert facts(a) == facts(b) and len(facts(a)) == 4
    assert sum(bool(re.search("born", each.subject)) for each in a.memory.log()) == 1
    assert_sound(a)
    assert_sound(b)
    b.chat(f"remember: I am going back to {SECRET}")  # said again, on purpose
    assert SECRET in a.chat("who am I").text
    fresh = Agent(tmp_path / "c", settings=Settings(remote_root=a.remote_root))
    assert not fresh.chat("hi").warnings and facts(fresh) == facts(a)


def test_two_erasures_can_be_finished_in_any_order(machines, tmp_path):
    a, b, run = machines
    a.chat("remember: my PC is called Quokka")
    b.chat("hi")
    assert [run(a, text) for text in (SECRET, "Quokka")] == [1, 1]
    assert copies(a.home, SECRET, "Quokka") == []
    for machine, texts in (a, [SECRET, "Quokka"]), (b, ["Quokka", SECRET]):
        assert [run(machine, text, "--sync") for text in texts] == [1, 0]
    assert not a.chat("hi").warnings and facts(a) == facts(b)
    assert copies(tmp_path, SECRET, "Quokka") == []


def test_old_history_that_someone_pushes_back_is_not_taken_in_silence(
    machines, tmp_path, monkeypatch
):
    a, b, run = machines
    # Two different commits with one parent may well be made within a second.
    times = (f"2090-01-01T00:00:00.{n:03}Z" for n in range(1_000))
    monkeypatch.setattr(Clock, "now", lambda clock: next(times))
    assert run(a, SECRET, "--sync") == 0
    commit(b, {"b.md": note("Mine")})
    git(b.memory.path, "push", "--force", tmp_path / "remote/agent-default.git", "main")
    assert "the remote may still hold" in a.layer(Sync).sync().detail
    assert copies(a.home) == []
    assert run(a, SECRET, "--sync") == 0
    assert copies(a.home) == copies(tmp_path / "remote") == [] and facts(a, "b.md") == ["Mine"]


@pytest.mark.parametrize("ref", ["refs/heads/backup", "refs/tags/v1"])
def test_another_ref_of_the_remote_that_holds_the_text_is_a_failure(machines, tmp_path, ref):
    a, _, run = machines
    git(remote := tmp_path / "remote/agent-default.git", "update-ref", ref, "main")
    assert run(a, SECRET, "--sync") == 1 and copies(a.home) == []
    git(remote, "update-ref", "-d", ref)
    assert run(a, SECRET, "--sync") == 0 and copies(a.home) == copies(remote) == []


def test_a_tag_on_a_server_that_holds_the_text_is_a_failure(machines, tmp_path, monkeypatch):
    a, _, _ = machines
    (config := tmp_path / "gitconfig").write_text(f'[url "{tmp_path}/remote/"]\ninsteadOf = host:')
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    place = {"MINI_LETTA_HOME": str(a.home), "MINI_LETTA_REMOTE_ROOT": "host:"}
    git(remote := tmp_path / "remote/agent-default.git", "tag", "v1", "main")
    for _ in range(2):
        assert "a tag" in forget(SECRET, "--sync", "--yes", **place).output
        assert unfinished(a.folder) and copies(a.home) == []
    git(remote, "tag", "-d", "v1")
    assert forget(SECRET, "--sync", "--yes", **place).exit_code == 0


def test_a_home_that_never_synced_still_looks_at_the_remote(machines, tmp_path):
    _, _, run = machines
    assert run(new := Agent(tmp_path / "c"), SECRET) == 1 and copies(new.home) == []
    assert run(new, SECRET, "--sync") == 0 and copies(tmp_path / "remote") == []


def test_the_list_shows_every_line_of_memory_that_would_change(agent):
    for fact in "Will is my uncle", "Will has a boat", "I will retire in May":
        agent.chat(f"remember: {fact}")
    assert "I [will] retire" in agent.forget("Will").listing()


def test_a_text_that_only_the_remote_holds_is_a_failure(machines, tmp_path):
    a, b, run = machines
    b.chat("remember: my PC is called Quokka")
    assert run(a, "Quokka") == 1 and copies(a.home, "Quokka") == []


def test_a_remote_that_cannot_be_checked_is_a_failure(machines, tmp_path):
    a, _, run = machines
    assert run(a, "Quokka") == 0
    (tmp_path / "remote").rename(tmp_path / "unplugged")
    assert run(a, "Quokka") == 1


def test_the_last_releases_hashes_leave_the_home_and_the_remote(machines, tmp_path):
    a, b, run = machines
    digest = hashlib.sha256(b"erasure-1482193").hexdigest()
    message = f"Note that a text was erased\n\nErased: erasure-1 _erased_ 6 {digest}"
    git(a.memory.path, "commit", "--allow-empty", "--no-verify", "-m", message)
    git(a.memory.path, "push", tmp_path / "remote/agent-default.git", "main")
    git(b.memory.path, "pull", tmp_path / "remote/agent-default.git", "main")
    old = {"salt": "erasure-1", "mark": "_erased_", "length": 6, "digest": digest}
    old_note = a.memory.head()[:7]
    for machine in (a, b):
        record = {"erasures": [old | {"isDoneHere": True, "isDoneOnRemote": True}]}
        (machine.folder / "erased.json").write_text(json.dumps(record))
        Agent(machine.home)
        assert copies(machine.home, digest, old_note) == [] and unfinished(machine.folder)
        assert run(machine, "--sync", stdin="\n") == 0
    assert copies(tmp_path, digest, old_note) == [] and a.memory.head() == b.memory.head()


def test_only_whole_words_go_unless_asked(agent):
    commit(agent, {".memfs.config.json": '{"maxFileCharacters": 25000, "maxDepth": 2500}'})
    for fact in ("I cannot eat peanuts", "Ann and Art owe me 2500", "I paid 25.00 for a start"):
        agent.chat(f"remember: {fact}")
    assert "- I c[ann]ot eat peanuts" in agent.forget("Ann").inside
    assert [agent.forget(text, yes=True).left for text in ("Ann", "Art", "2500")] == [[], [], []]
    assert facts(agent)[1:] == [
        "- _erased_ and _erased_ owe me _erased_",
        "- I paid 25.00 for a start",
    ]
    assert facts(agent)[0] == "- I cannot eat peanuts"
    assert "25000" in agent.memory.files()[".memfs.config.json"]
    assert_sound(agent)


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("555 123 4567", "5551234567"),
        ("5551234567", "(555) 123-4567"),
        ("５５５１２３４５６７", "555.123.4567"),
        ("2,500", "2500"),
        ("O’Brien", "o'brien"),
        ("O’Brien", "OBrien"),
        ("Ana DSouza", "Ana D'Souza"),
        ("José", "Jose"),
        ("Jose", "JOSE\u0301"),
        ("Hauptstraße", "hauptstrasse"),
        ("张 三 丰", "张三丰"),
        ("张三丰", "张 三丰"),
        ("김철수", "김철수"),
        ("jane-doe", "Jane Doe"),
        ("C++", "c++"),
        ("Søren Łukasz Yılmaz", "soren lukasz YILMAZ"),
        ("Jane%20Doe", "“Jane Doe”"),
        ("海港街12号", "「海港街12号」"),
        ("I like tea", "- I like tea"),
    ],
)
def test_a_text_is_found_however_it_was_typed(stored, asked):
    assert Eraser(asked).text(f"see {stored}.") == "see _erased_."


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("Ann a book", "Anna"),
        ("C code", "C++"),
        ("she'll", "Shell"),
        ("I've moved", "Ive"),
        ("I’d like tea", "ID"),
        ("12,500", "500"),
        ("- Jane\n- Doe", "Jane Doe"),
    ],
)
def test_a_different_text_with_the_same_letters_stays(stored, asked):
    assert Eraser(asked).text(stored) == stored


def test_a_name_goes_from_paths_links_and_trailers(agent, home):
    for name, fact in ("jane-doe", "Tall"), ("jane_doe", "Twin"):
        use_tool(agent, "memory_write", path=f"people/{name}.md", content=fact, description="Her")
    use_tool(agent, "memory_replace", label="people/jane-doe.md", old_text="Tall", new_text="Kind")
    assert agent.forget("Jane Doe").places["the name people/jane-doe.md"] == [
        "people/[jane-doe].md"
    ]
    agent.forget("Jane Doe", yes=True)
    assert copies(home, "jane") == [] and facts(agent, "people/_erased_2.md") == ["Twin"]
    assert "Replaces: people/_erased_.md" in git(agent.memory.path, "log", TRAILERS).stdout
    assert_sound(agent)


def test_an_erasure_that_would_break_memory_is_refused(agent):
    commit(agent, {".memfs.config.json": '{"maxFileCharacters": 300}'})
    commit(agent, {"bo.md": note("Bo, " * 60)})
    with pytest.raises(MinillettaError, match="would be left invalid"):
        agent.forget("Bo", yes=True)
    assert_sound(agent)


def test_a_model_cannot_fill_in_an_erased_line_until_the_user_says_it(agent):
    agent.chat(f"remember: I was born in {SECRET}")
    agent.forget(SECRET, yes=True)
    for guess in (SECRET, "Oslo"):  # a right guess and a wrong one get the same answer
        result = use_tool(agent, "memory_append", label="human", content=f"- I was born in {guess}")
        assert "erased" in result and result.status == "error"
    agent.chat(f"remember: I was born in {SECRET}")
    assert facts(agent)[-1] == f"- I was born in {SECRET}"


def test_erasing_a_name_keeps_a_limit_that_has_the_same_letters(agent):
    limits = {".memfs.config.json": '{"maxFileCharacters": 50000}\n'}
    commit(agent, limits)
    agent.chat("remember: Max is my ex")
    assert agent.forget("Max", yes=True).left == []
    assert facts(agent) == ["- _erased_ is my ex"]
    assert limits.items() <= agent.memory.files().items()


def test_a_text_that_holds_the_name_of_a_limit_is_erased(agent, home):
    agent.chat(f'remember: the lock is {{"pattern": "{SECRET}"}}')
    agent.forget(f'"pattern": "{SECRET}"', yes=True)
    assert facts(agent) == ["- the lock is {_erased_}"] and not copies(home, SECRET)
