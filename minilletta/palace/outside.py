"""Memory that is not at HEAD because it is elsewhere: on a remote, or held for approval."""

from dataclasses import dataclass

from minilletta.agent import Agent
from minilletta.layers.git_memory.files import Files


@dataclass(frozen=True)
class SyncView:
    files: Files
    last_synced_at: str | None


def sync_view(agent: Agent) -> SyncView | None:
    return None


def held_changes(agent: Agent) -> dict[str, str]:
    return {}
