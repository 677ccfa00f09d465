"""agent.json: an agent's name, its raw system prompt, its settings and, for v0.2, its blocks."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from minilletta.core.clock import Clock
from minilletta.core.data import Data
from minilletta.core.errors import MinillettaError, ToolError
from minilletta.store.disk import Record, keep_private, locked

FORMAT_VERSION = 1
USUAL_HOME = Path("~/.mini-letta")
DEFAULT_SYSTEM = "You are minilletta, an assistant that remembers."
# Older homes stored this as their default. It is untrue of a model that is offered no tools.
OLD_SYSTEM = f"{DEFAULT_SYSTEM} Save lasting facts with your tools: saying so saves nothing."


class Block(Data):
    label: str
    value: str = ""
    description: str | None = None
    read_only: bool | None = None


def first_blocks() -> list[Block]:
    return [
        Block(label="persona", description="How I behave.", value="- I am brief and honest."),
        Block(label="human", description="Facts about the user."),
    ]


class Format(Record):
    """The one key of agent.json that every format, past or future, has in common."""

    format_version: int = FORMAT_VERSION


class AgentRecord(Record):
    """agent.json. A layer with settings checks its own key."""

    id: str
    name: str = ""
    system: str
    created_at: str = ""
    format_version: int = FORMAT_VERSION
    reflection: dict[str, Any] | None = None
    blocks: list[Block] | None = None

    def all_blocks(self) -> list[Block]:
        return self.blocks or first_blocks()

    def block(self, label: str) -> Block:
        blocks = {block.label: block for block in self.all_blocks()}
        if block := blocks.get(label) or blocks.get(label.removesuffix(".md")):
            return block
        raise ToolError(f"no block is called {label!r}. The blocks are: {list(blocks)}.")

    def put_block(self, block: Block) -> None:
        blocks = {old.label: old for old in self.all_blocks()} | {block.label: block}
        self.blocks = list(blocks.values())


def load_record(folder: Path) -> AgentRecord | None:
    if is_letta_codes(folder):
        return AgentRecord(id=folder.name, system="")
    path = folder / "agent.json"
    if (found := Format.load(path)) and found.format_version > FORMAT_VERSION:
        raise MinillettaError(
            f"Agent {folder.name!r} is stored in format {found.format_version}, and this "
            f"minilletta reads up to format {FORMAT_VERSION}. Upgrade minilletta to open it."
        )
    return AgentRecord.load(path)


def read_record(folder: Path) -> AgentRecord:
    """agent.json as it is now; another process may have changed it."""
    if record := load_record(folder):
        return record
    raise MinillettaError(
        f"Agent {folder.name!r} does not exist in {folder.parents[1]}. "
        "`minilletta chat` creates it; `minilletta agents` lists those there are."
    )


def record_lock(folder: Path) -> AbstractContextManager[None]:
    return locked(folder / ".lock", f"the settings of agent {folder.name!r}")


@contextmanager
def editing_record(folder: Path) -> Iterator[AgentRecord]:
    with record_lock(folder):
        record = read_record(folder)
        before = record.to_json()
        yield record
        if record.to_json() != before:
            record.save(folder / "agent.json")


def open_record(folder: Path, clock: Clock, system: str | None, may_create: bool) -> None:
    """Make the agent in `folder` ready to be written to. `system` replaces its raw prompt."""
    if is_letta_codes(folder):
        raise MinillettaError(
            f"{folder} belongs to Letta Code, so minilletta writes nothing there. "
            "`minilletta palace` and `minilletta doctor` can read it."
        )
    if may_create and load_record(folder) is None:
        with record_lock(folder):
            if load_record(folder) is None:  # another process may have won the race
                id, now = folder.name, clock.now()
                record = AgentRecord(id=id, name=id, system=DEFAULT_SYSTEM, created_at=now)
                record.save(folder / "agent.json")
    stored = read_record(folder).system
    keep_private(folder)
    wanted = DEFAULT_SYSTEM if system is None and stored == OLD_SYSTEM else system
    if wanted not in (None, stored):
        with editing_record(folder) as record:
            record.system = wanted or ""


def is_letta_codes(folder: Path) -> bool:
    """Whether this is an agent of Letta Code itself, whose homes are laid out much like ours."""
    marks = {"config": b"[letta]", "hooks/pre-commit": b"Letta Code"}
    files = {folder / "memory/.git" / name: mark for name, mark in marks.items()}
    is_ours = (folder / "agent.json").exists()
    return not is_ours and any(f.is_file() and files[f] in f.read_bytes() for f in files)


def agents_folder(home: Path) -> Path:
    """Letta Code's local backend has another name for it."""
    return home / ("memfs" if (home / "memfs").is_dir() else "agents")


def agent_folders(home: Path) -> list[Path]:
    folders = sorted(agents_folder(home).glob("*"))
    return [each for each in folders if (each / "agent.json").exists() or is_letta_codes(each)]
