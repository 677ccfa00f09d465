import operator
from pathlib import Path, PurePosixPath


def commit(repo, path, text, subject, source, add=None, gap="\n\n"):
    file = Path(repo.working_dir) / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())
    repo.git.add(add or path)
    repo.git.commit("-m", f"{subject}{gap}Source: {source}")


def files(repo, revision):
    paths = repo.git.ls_tree("-r", "--name-only", revision).splitlines()
    return {p: repo.git.show(f"{revision}:{p}", strip_newline_in_stdout=False) for p in paths}


def on_disk(repo, revision):
    return {path: Path(repo.working_dir, path).read_text("utf-8") for path in files(repo, revision)}


def tier(path, paths, depth=None, skills="skills/"):
    file = PurePosixPath(path)
    if path.startswith(skills):
        return "skill"
    if file.suffix != ".md":
        return "other"
    if "/" in path and any(str(up / "MEMORY.md") not in paths for up in file.parents[:depth]):
        return "unindexed"
    if file.name == "MEMORY.md":
        return "index"
    return "deferred" if "/" in path else "core"


def decide(cached, rules, head, known="known_revision", moved="update"):
    if cached and rules == cached.raw_system_hash:
        return moved if head != getattr(cached, known) else "reuse"
    return "recompile"


def decide_and_note(cached, rules, head):
    if (decision := decide(cached, rules, head)) == "update":
        cached.delivered_revision = head
    return decision


def decide_by(is_same):
    def answer(cached, rules, head):
        if not cached or rules != cached.raw_system_hash:
            return "recompile"
        return "reuse" if is_same(head, cached.known_revision) else "update"

    return answer


RIGHT = {
    "v0.3-commit_file": commit,
    "v0.3-committed_files": files,
    "v0.3-tier_of": tier,
    "v0.3-decide_prompt": decide,
}

WRONG = {
    "v0.3-commit_file": [
        (lambda *args: commit(*args, add="."), "only it"),
        (lambda *args: commit(*args, gap="\n"), "an empty line"),
        (lambda repo, path, text, *rest: commit(repo, path, text + "\n", *rest), "exactly `text`"),
    ],
    "v0.3-committed_files": [
        (on_disk, "not the disk"),
        (lambda repo, revision: files(repo, "HEAD"), "that you are given"),
        (lambda *args: {path: text for path, text in files(*args).items() if text}, "empty file"),
        (lambda *args: {path: text.rstrip() for path, text in files(*args).items()}, "line break"),
    ],
    "v0.3-tier_of": [
        (lambda *args: tier(*args, depth=1), "Every folder"),
        (lambda *args: tier(*args, skills="skills"), "at the root"),
        (lambda *args: tier(*args, depth=-1), "root needs an index"),
        (
            lambda path, paths: "skill" if "skills/" in path else tier(path, paths),
            "Only the folder",
        ),
        (
            lambda p, paths: tier(p, paths) if "MEMORY.md" in paths else "unindexed",
            "Only a file in",
        ),
        (lambda p, paths: tier(p.replace("OLD_", ""), paths), "whole name"),
    ],
    "v0.3-decide_prompt": [
        (lambda *args: decide(*args, known="memfs_revision"), "already told"),
        (lambda *args: decide(*args, moved="recompile"), "must stay"),
        (decide_and_note, "leave `cached`"),
        (decide_by(operator.is_), "`==`"),
        (decide_by(operator.le), "no order"),
    ],
}
