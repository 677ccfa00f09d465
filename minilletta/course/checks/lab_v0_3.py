"""The functions that the learner writes in lab v0.3."""

from pathlib import Path
from typing import Any

from git import Blob, Repo

from minilletta.course.checks.variety import VARIED, samples, words
from minilletta.course.exercise import Attempt, Function, Sheet, hints
from minilletta.course.kit.lab import scratch_folder
from minilletta.layers.git_memory import decide_prompt, tier_of
from minilletta.store.prompts import CachedPrompt

YOUR_TURN = Sheet("v0.3")


def commit_file(repo: Repo, path: str, text: str, subject: str, source: str) -> None:
    """Write `text` to the file at `path`, and commit it with `source` recorded as the cause."""
    file = Path(repo.working_dir, path)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, "utf-8", newline="\n")
    repo.index.add([path])
    repo.index.commit(f"{subject}\n\nSource: {source}")


def committed_files(repo: Repo, revision: str) -> dict[str, str]:
    """The text of every file in the commit `revision`, by its path."""
    blobs = [item for item in repo.commit(revision).tree.traverse() if isinstance(item, Blob)]
    return {str(blob.path): blob.data_stream.read().decode() for blob in blobs}


def new_repo() -> Repo:
    repo = Repo.init(scratch_folder())
    with repo.config_writer() as config:
        config.set_value("user", "name", "Agent").set_value("user", "email", "agent@example.com")
        config.set_value("commit", "gpgsign", "false").set_value("core", "autocrlf", "false")
    commit_file(repo, "todo.md", "- Buy milk", "Start", "the check")
    return repo


@YOUR_TURN.task(commit_file, "Commit an edit")
@hints(
    "The file is `Path(repo.working_dir, path)`. Write, add and commit, as in the lab.",
    "`file.parent.mkdir(parents=True, exist_ok=True)` makes any missing folders.",
    "The message is `f'{subject}\\n\\nSource: {source}'`.",
)
def check_commit_file(commit: Function) -> None:
    def expect(repo: Repo, path: str, text: str) -> None:
        before, files = repo.head.commit, committed_files(repo, "HEAD") | {path: text}
        given = f"{path=}, {text=}, subject='Save it', source='monday msg-1'\n"
        given += "todo.md has an edit that is not committed"
        tried = Attempt(commit, repo, path, text, "Save it", "monday msg-1", given=given)
        advice = "Make exactly one commit."
        tried.require(before in repo.head.commit.parents, advice, "one", "another number")
        found = committed_files(repo, "HEAD")
        advice = "After the commit, HEAD must hold exactly `text` at `path`, and it does not."
        tried.require(found.get(path) == text, advice, f"committed: {files}", str(found))
        advice = "Another file has changed in your commit. Add `path`, and only it."
        tried.require(found == files, advice, f"committed: {files}", str(found))
        lines = str(repo.head.commit.message).splitlines()
        wanted = ["Save it", "", "Source: monday msg-1"]
        advice = "The message is `subject` as it is given, an empty line, and the `Source:` line."
        tried.require(lines == wanted, advice, repr(wanted), repr(lines))

    with new_repo() as repo:
        Path(repo.working_dir, "todo.md").write_text("- Buy mi", "utf-8")
        expect(repo, "human.md", "- I use npm")
        expect(repo, "human.md", "- 我叫小陆")
        expect(repo, "trips/2026/may.md", "- Oslo")


@YOUR_TURN.task(committed_files, "Read a commit")
@hints(
    "Loop over `repo.commit(revision).tree.traverse()`, and keep each `Blob`.",
    "The key is `item.path`, and the value is `item.data_stream.read().decode()`.",
)
def check_committed_files(read: Function) -> None:
    def expect(repo: Repo, revision: str, story: str, advice: str) -> None:
        wanted = committed_files(repo, revision)
        tried = Attempt(read, repo, revision, given=f"{revision=}, after {story}")
        texts = tried.returns(dict, repr(wanted)).values()
        are_texts = all(isinstance(text, str) for text in texts)
        tried.require(are_texts, "Turn each file's bytes into text with `decode()`.", repr(wanted))
        tried.equals(wanted, advice)

    with new_repo() as repo:
        expect(repo, "HEAD", "a commit of todo.md", "Map each path, a str, to its decoded text.")
        commit_file(repo, "trips/may.md", "- 成都", "Add a trip", "the check")
        advice = "Include the files in folders, by their whole path, but no folder itself."
        expect(repo, "HEAD", "a commit of trips/may.md", advice)
        Path(repo.working_dir, "todo.md").write_text("- Buy mi", "utf-8")
        expect(repo, "HEAD", "an edit that is not committed", "Read the commit, and not the disk.")
        expect(repo, "HEAD~1", "two commits", "Read the `revision` that you are given.")
        commit_file(repo, "human.md", "", "Start a block", "the check")
        expect(repo, "HEAD", "a commit of an empty human.md", "An empty file is a file too.")
        commit_file(repo, "human.md", "- tea\n", "Add a fact", "the check")
        expect(repo, "HEAD", "a commit of human.md", "Keep a text whole, with its last line break.")


@YOUR_TURN.task(tier_of, "Choose a file's tier", is_replaceable=True)
@hints(
    "`*folders, name = path.split('/')`. Then write one `if` for each row of the table.",
    "For a/b/c.md the indexes above are MEMORY.md, a/MEMORY.md and a/b/MEMORY.md.",
    "The index at depth `n` is `'/'.join([*folders[:n], INDEX])`, for n from 0 to `len(folders)`.",
)
def check_tier_of(answer: Function) -> None:
    def expect(path: str, indexes: str, advice: str, root_index: bool = True) -> None:
        indexed = ["", *indexes.split()] if root_index else indexes.split()
        paths = sorted({path, *(f"{folder}MEMORY.md" for folder in indexed)})
        Attempt(answer, path, paths).equals(tier_of(path, paths), advice)

    expect("human.md", "", "A Markdown file at the root is core.")
    expect("MEMORY.md", "", "The root's MEMORY.md is an index, and not core.")
    expect("trips/may.md", "trips/", "Its folder and the root both have an index.")
    expect("trips/MEMORY.md", "trips/", "A folder's MEMORY.md is an index too.")
    expect("drafts/idea.md", "trips/", "There is no drafts/MEMORY.md, so nothing leads to it.")
    expect("a/b/c.md", "a/b/", "Every folder above it needs an index, and a/ has none.")
    expect("a/b/MEMORY.md", "a/b/", "Nothing leads to this index. Keep the table's order.")
    expect("drafts/photo.png", "", "It is not Markdown. Keep the table's order.")
    expect("skills/deploy/run.sh", "", "All that is under skills/ is a skill.")
    expect("skills.md", "", "This is a file at the root, and not in the folder skills/.")
    expect("work/skills/a.md", "", "Only the folder skills/ at the root holds skills.")
    expect("OLD_MEMORY.md", "", "Its name only ends like an index's. Compare the whole name.")
    expect("human.md", "", "Only a file in a folder can be unindexed.", root_index=False)
    expect("trips/may.md", "trips/", "The root needs an index too.", root_index=False)
    for rng in samples():
        *folders, name = words(rng, rng.randint(1, 4))
        above = ["/".join(folders[: n + 1]) + "/" for n in range(len(folders))]
        indexes = " ".join(folder for folder in above if rng.random() < 0.8)
        expect("/".join([*folders, f"{name}.md"]), indexes, VARIED)


def try_decision(decide: Function, rules: str, head: str, **fields: Any) -> Attempt:
    """Ask about a prompt that was compiled from the instructions "kind" and the commit "c1"."""
    cached = CachedPrompt(content="", raw_system_hash="kind", memfs_revision="c1", **fields)
    given = f"cached has raw_system_hash='kind', known_revision={cached.known_revision!r}"
    given += f", update_ids={cached.update_ids}" if cached.update_ids else ""
    given += f"\nraw_system_hash={rules!r}, {head=}"
    before = repr(cached)
    # New strings, as in a real turn: equal literals are one object, so `is` would pass.
    tried = Attempt(decide, cached, "".join(rules), "".join(head), given=given)
    advice = "Only decide, and leave `cached` as it is: the layer needs it to write the update."
    tried.require(repr(cached) == before, advice, before, repr(cached))
    return tried


@YOUR_TURN.task(decide_prompt, "Keep the prompt", is_replaceable=True)
@hints(
    "Deal first with the two cases in which the cached prompt is of no use.",
    "After that, only `cached.known_revision == head` is left to test.",
)
def check_decide_prompt(decide: Function) -> None:
    advice = "A new conversation has no prompt to keep."
    Attempt(decide, None, "kind", "c1").equals("recompile", advice)
    try_decision(decide, "kind", "c1").equals("reuse", "By `==`, nothing has changed.")
    advice = "HEAD has moved. The conversation must hear of it, and the prompt must stay."
    try_decision(decide, "kind", "c2").equals("update", advice)
    try_decision(decide, "kind", "a7").equals("update", "Ids have no order: any other one is news.")
    advice = "An update has already told it of this commit. Compare with `known_revision`."
    try_decision(decide, "kind", "c2", delivered_revision="c2").equals("reuse", advice)
    for head in ("c1", "c2"):
        advice = "The instructions have changed, and an update carries only memory."
        try_decision(decide, "brief", head).equals("recompile", advice)
