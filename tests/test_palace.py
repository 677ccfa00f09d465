import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time

import pytest
from starlette.testclient import TestClient

from minilletta import Agent
from minilletta.cli.progress import progress
from minilletta.course.kit.demo import WINDOW, live_in
from minilletta.course.palace_view import open_palace
from minilletta.layers.guardrails import Guardrails
from minilletta.palace import REPLACEABLE
from minilletta.palace.views import ROUTES, Palace
from minilletta.palace.web.export import export
from minilletta.palace.web.server import make_app
from minilletta.settings import Settings
from minilletta.store.memory.git import AGENT
from minilletta.versions import VERSIONS
from tests.support import commit, force_commit, git, needs_links, note, save, snapshot, use_tool

API = "/api/agents/agent-default/"


@pytest.fixture(scope="module")
def demo_home(tmp_path_factory):
    settings = Settings(context_window=WINDOW)
    return live_in(Agent(tmp_path_factory.mktemp("demo"), settings=settings)).home


@pytest.fixture
def demo(demo_home, home):
    return Agent(shutil.copytree(demo_home, home))


@pytest.fixture
def client(home):
    return TestClient(make_app(Settings(home=home), ["proxy.test"]), "http://127.0.0.1:8787")


@pytest.fixture
def get(client):
    def get(route, **params):
        response = client.get(API + route, params=params)
        assert response.status_code == 200, response.text
        return response.json()

    return get


def saved_in(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.S)[1])


def test_the_demo_is_lived_in_and_healthy(demo, get):
    assert {file["kind"] for file in get("tree")["files"]} == {"core", "index", "deferred", "skill"}
    authors = {(row["author"], row["isReflection"]) for row in get("history")}
    assert authors == {("User", False), ("Agent", False), ("Reflection Subagent", True)}
    default, review = get("conversations")
    assert default["compactions"] >= 2 and default["inContext"] < default["messages"]
    assert (default["updatePending"], review["updatePending"]) == (True, False)
    assert any("recall_search" in str(message) for message in get("messages")["messages"])
    assert get("activity")["reflections"] and get("doctor") == []


def test_the_demo_command_ignores_real_models_and_overwrites_nothing(home, run):
    assert run("demo", MINI_LETTA_PROVIDER="openai").returncode == 0
    before, again = snapshot(home), run("demo")
    assert again.returncode == 1 and "already exists" in again.stderr
    assert snapshot(home) == before


def test_a_conversation_in_numbers(agent, get):
    agent.chat("remember: tea")
    [row] = get("conversations")
    assert row.pop("contextTokens") > 0
    assert row == {
        "id": "default",
        "messages": 5,
        "inContext": 5,
        "compactions": 0,
        "memoryUpdates": 1,
        "stepsSinceReflection": 2,
        "lastReflectionSucceededAt": None,
        "updatePending": False,
    }
    agent.reflect()
    assert get("conversations")[0]["stepsSinceReflection"] == 0


def test_files_come_from_head_and_loose_edits_stand_apart(agent, get):
    commit(agent, {"偏好.md": note("- tea", description="Tastes")})
    save(agent, "偏好.md", note("- coffee", description="Tastes"))
    tree, content = get("tree"), get("file", path="偏好.md")["content"]
    row = {"path": "偏好.md", "kind": "core", "characters": len(content), "description": "Tastes"}
    assert row in tree["files"] and "- tea" in content
    assert tree["uncommitted"] == ["偏好.md"]
    assert tree["coreCharacters"] == sum(file["characters"] for file in tree["files"])
    assert get("edit", path="偏好.md")["diff"].endswith("-- tea\n+- coffee")


def test_the_cached_prompt_against_a_fresh_one(agent, get):
    assert get("prompt")["cached"] is None
    sent = agent.chat("hello").system_prompt
    agent.chat("remember: tea", "other")
    prompt = get("prompt", conversation="default")
    assert prompt["cached"] == sent and "- tea" in prompt["fresh"] and "+- tea" in prompt["diff"]


def test_history_and_messages_are_paged(demo, get):
    assert get("history", offset=2, limit=3) == get("history")[2:5]
    conversation = demo.conversation("long")
    ids = [conversation.append_to_log("user", str(number)).id for number in range(130)]
    pages = [get("messages", conversation="long", page=page) for page in (1, 0)]
    assert [message["id"] for page in pages for message in page["messages"]] == ids
    assert get("messages", conversation="long", message=ids[3]) == pages[0]


def test_a_large_diff_is_capped_with_a_notice(agent, get):
    sha = commit(agent, {"data.txt": "很长的一行\n" * 20_000})
    diff = get("commit", sha=sha[:7])["diff"]
    assert len(diff.encode()) <= 100_000 and "Truncated" in diff[-80:]


@needs_links
def test_files_that_are_not_text_break_nothing(agent, get, tmp_path):
    (tmp_path / "private").write_text("not for the page")
    (agent.memory.path / "link.md").symlink_to(tmp_path / "private")
    save(agent, "wide.md", "小陆".encode("utf-16"))
    assert "symbolic link" in get("edit", path="link.md")["diff"]
    force_commit(agent)
    assert "not UTF-8" in get("file", path="wide.md")["content"]
    assert {finding["code"] for finding in get("doctor")} == {"invalid"}
    assert "not for the page" not in export([agent], ["小陆"])


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"])
def test_only_get_is_allowed(agent, client, method):
    for path in ("/", API + "tree", "/unknown"):
        assert client.request(method, path).status_code == 405


def test_anything_unknown_is_not_found(agent, client):
    routes = """commit?sha=;rm commit?sha=HEAD commit?sha=--all commit?sha=0000000 commit file
        file?path=../agent.json file?path=.git/config edit?path=../agent.json
        prompt?conversation=../.. why?text=x&conversation=nope messages?message=nope
        _conversation memory tree/"""
    others = ["/nope", "/api/agents/nobody/tree", "/api/agents/%2e%2e/tree"]
    for path in [API + route for route in routes.split()] + others:
        assert client.get(path).status_code == 404, path


def test_bad_parameters_are_explained(agent, client):
    for route in ("history?offset=-1", "history?limit=many", "why?text="):
        response = client.get(API + route)
        assert response.status_code == 400 and response.json()["error"]


def test_only_allowed_hosts_are_answered(client):
    hosts = {"localhost:8787": 200, "proxy.test": 200, "elsewhere.test": 400}
    for host, status in hosts.items():
        assert client.get("/healthz", headers={"Host": host}).status_code == status
    refusal = client.get("/", headers={"Host": "hub.test:8000"}).text
    assert "--allow-host hub.test" in refusal
    assert client.get("/favicon.ico").status_code == 204


def test_one_damaged_agent_leaves_the_others_in_view(home, agent, client, get):
    (Agent(home, "坏").folder / "agent.json").write_text("")
    assert [row["id"] for row in client.get("/api/agents").json()] == ["agent-default", "坏"]
    assert "agent.json is damaged" in client.get("/api/agents/坏/tree").json()["error"]
    assert get("tree")["files"]


def test_looking_changes_no_byte_and_no_time(demo, home, client, run, tmp_path, monkeypatch):
    (tmp_path / "remote").mkdir()
    monkeypatch.setenv("MINI_LETTA_REMOTE_ROOT", str(tmp_path / "remote"))
    demo = Agent(home)
    demo.layer(Guardrails).require_approval()
    demo.chat("persona: be rude")
    # Everything that opening an agent, or a careless git status, would put right.
    save(demo, "persona.md", note("loose"))
    (demo.memory.path / "human.md").touch()
    (demo.memory.git_dir / "hooks/pre-commit").unlink()
    (demo.memory.git_dir / "index.lock").touch()
    with demo.conversation().log_path.open("a") as log:
        log.write('{"half')
    for lock in home.rglob(".*lock"):
        lock.unlink()

    def state():
        return snapshot(home), {path: path.stat().st_mtime_ns for path in home.rglob("*")}

    before = state()
    params = {"path": "persona.md", "sha": demo.memory.head(), "text": "Berlin"}
    for route in ROUTES:
        assert client.get(API + route, params=params).status_code == 200
    assert run("doctor").returncode == 1
    assert run("why", "rude", "-c", "unheard-of").stdout.startswith("refused")
    assert run("palace", "--export", tmp_path / "palace.html", "--why", "pnpm").returncode == 0
    open_palace(Agent(home, mode="read"))
    assert state() == before


def test_an_export_holds_the_servers_answers(demo, get):
    answers = saved_in(export([demo], ["Berlin"]))["answers"]["agent-default"]
    assert {each["route"] for each in answers} == set(ROUTES) - {"edit"}
    for each in answers:
        assert each["answer"] == get(each["route"], **each["params"])


def test_an_export_keeps_markup_as_text_and_leaves_out_credentials(agent):
    markup, key = "</script><!--<img src=x onerror=alert(1)>{{ 7 * 7 }}", "ghp_" + "aB3dE6gH9" * 4
    agent.chat(f"remember: {markup}")
    agent.chat(f"my token is {key}")
    page = export([agent])
    assert "<img src=x" not in page and key not in page
    assert markup in str(saved_in(page))


def test_no_page_or_export_repeats_a_secret(agent, get):
    agent.chat("remember: my password is hunter22xyz")
    agent.chat("Log in with hunter22xyz")
    assert "hunter22" not in str([get("messages"), get("why", text="Log in")])
    assert "hunter22" not in export([agent], ["hunter22xyz", "HUNTER22XYZ"]).lower()
    panel = open_palace(agent)
    panel.controls[0].value = "hunter22xyz"
    assert "hunter22" not in panel.picture.value


def test_each_line_has_its_author_and_its_message(demo, get):
    said = {m.id: m.content for each in demo.conversations() for m in each.messages()}
    text, origins = get("file", path="human.md")["content"], get("origins", path="human.md")
    lines = dict(zip(text.split("\n"), origins["lines"], strict=True))
    for fact in ("I prefer tabs to spaces.", "以后提交信息都用英文写。"):
        origin = lines[f"- {fact}"]
        assert (origin["isReflection"], said[origin["message"]]) == (True, fact)
    pnpm = lines["- I use pnpm"]
    assert (pnpm["author"], said[pnpm["message"]]) == ("Agent", "remember: I use pnpm")
    assert "atlas" not in str(origins["commits"]) and "pnpm" in str(origins["commits"])


def test_authors_are_those_of_git_blame_across_a_rename_and_a_repeated_line(agent, get):
    commit(agent, {"work.md": note("# Atlas\n- Deploys on Tuesdays\n# Billing")})
    agent.chat("hello")
    use_tool(agent, "memory_append", label="work", content="- Owned by Ada")
    commit(agent, {"work.md": agent.memory.files()["work.md"] + "# Cron\n- Owned by Ada\n"})
    git(agent.memory.path, "mv", "work.md", "工作.md")
    git(agent.memory.path, "commit", "--no-verify", "-m", "Rename")
    origins = get("origins", path="工作.md")
    blamed = git(agent.memory.path, "blame", "-ls", "工作.md").stdout.splitlines()
    assert [line["sha"] for line in origins["lines"][:-1]] == [line[:40] for line in blamed]
    assert [line["author"] for line in origins["lines"][-4:-1]] == ["Agent", "User", "User"]
    assert origins["commitCount"] == 4


def test_a_commit_with_no_record_links_only_the_exact_line(agent, get):
    for text in ("I keep bees.", "I row on Sundays."):
        agent.conversation().add("user", text)
    lines = {"hobbies.md": note("- I keep bees\n- The user rows on Sundays")}
    agent.clock.now = lambda: "2090-01-01T00:00:00Z"
    agent.memory.edit(lambda files: files | lines, "As a past release did", AGENT)
    bees, rowing = get("origins", path="hobbies.md")["lines"][4:6]
    assert bees["message"] == agent.conversation().messages()[0].id and "message" not in rowing


def test_an_export_says_what_it_left_out_and_survives_a_broken_agent(agent, home, run, tmp_path):
    agent.conversation().folder.mkdir(parents=True)
    lines = (json.dumps({"id": f"m{n}", "role": "user", "content": "hi"}) for n in range(2_050))
    agent.conversation().log_path.write_text("\n".join(lines))
    (Agent(home, "bad git").memory.git_dir / "HEAD").write_text("nonsense")
    (Agent(home, "bad file").folder / "agent.json").write_text("")
    done = run("palace", "--export", file := tmp_path / "palace.html")
    saved = saved_in(file.read_text("utf-8"))
    assert done.returncode == 0 and list(saved["answers"]) == ["agent-default"]
    for notice in ("the oldest 50 messages of 'default'", "all of bad git", "all of bad file"):
        assert notice in done.stderr and any(notice in each for each in saved["leftOut"])


def test_a_slow_export_shows_its_progress(agent, monkeypatch, capsys):
    monkeypatch.setattr("minilletta.cli.progress.SECONDS_BETWEEN_LINES", -1)
    with progress() as show:
        answers = saved_in(export([agent], progress=show))["answers"][agent.id]
    assert f"Reading agent-default: 1 of {len(answers)} views" in capsys.readouterr().err


def test_an_export_overwrites_only_an_earlier_export(agent, run, tmp_path):
    (file := tmp_path / "thesis.html").write_text("three years of work")
    assert "not an earlier export" in run("palace", "--export", file).stderr
    assert file.read_text() == "three years of work"
    file.write_text(earlier := export([agent]), encoding="utf-8")
    agent.chat("hello")
    assert run("palace", "--export", file).returncode == 0 and file.read_text("utf-8") != earlier


def test_the_command_explains_what_it_cannot_do(run, home, tmp_path):
    assert "has no agent" in run("palace", "--export", tmp_path / "x.html").stderr
    assert not home.exists()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run("palace", "--port", taken.getsockname()[1])
    assert done.returncode == 1 and "Try another --port" in done.stderr


@pytest.mark.parametrize("version", VERSIONS)
def test_any_version_opens_in_a_notebook(home, version):
    agent = Agent(home, version=version)
    agent.chat("remember: <b>tea</b>")
    panel = open_palace(agent)
    still = panel._repr_mimebundle_()["text/html"]
    assert "default" in still and "<iframe" not in still and "<b>" not in still
    assert ("&lt;b&gt;tea" in still) == (version >= "v0.3")  # it is in a commit's subject
    panel.controls[0].value = "tea"
    assert ("context-only" if version == "v0.1" else "delivered&#34;, &#34;") in panel.picture.value


@pytest.mark.parametrize("default", REPLACEABLE, ids=lambda default: default.__name__)
def test_the_palace_calls_each_function_that_it_is_given(agent, default):
    calls = []

    def spy(*args):
        calls.append(args)
        return default(*args)

    spy.__name__ = default.__name__
    agent.chat("hello")
    palace = Palace(agent, use=[spy])
    assert palace.tree() and palace.conversations() and palace.why("hello")
    assert len(calls) == 1


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="only root can be two users")
@pytest.mark.parametrize(("options", "status"), [([], 403), (["--allow-user", "nobody"], 200)])
def test_another_user_of_the_machine_is_refused(agent, options, status):
    def asked_by(uid):
        os.seteuid(uid)
        try:
            connection = socket.socket()
        finally:
            os.seteuid(0)
        with connection:
            connection.connect(("127.0.0.1", port))
            headers = "Host: localhost\r\nX-Forwarded-For: 10.0.0.1"
            connection.sendall(f"GET /api/agents HTTP/1.1\r\n{headers}\r\n\r\n".encode())
            return int(connection.recv(100).split()[1])

    command = [sys.executable, "-m", "minilletta", "palace", "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as server:
        try:
            port = int(re.search(r":(\d+)/", server.stdout.readline())[1])
            assert (asked_by(0), asked_by(65534)) == (200, status)
        finally:
            server.terminate()


@pytest.mark.skipif(os.name == "nt", reason="Windows ends a process without asking it")
@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 0)])
def test_the_server_stops_while_a_browser_holds_a_connection(stop, status):
    command = [sys.executable, "-m", "minilletta", "palace", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, **pipes) as server, socket.socket() as browser:
        try:
            browser.connect(("127.0.0.1", int(re.search(r":(\d+)/", server.stdout.readline())[1])))
            browser.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n" * 1000)
            assert browser.recv(12) == b"HTTP/1.1 200"
            time.sleep(1)  # for the unread pages to fill the connection, which then cannot close
            server.send_signal(stop)
            assert server.communicate(timeout=30)[1] == ""
            assert server.returncode == status
        finally:
            server.kill()
