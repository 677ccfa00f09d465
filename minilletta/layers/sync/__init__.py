"""v0.7: memory follows the agent from one machine to another, through a git remote."""

from minilletta.layers.sync.layer import Sync

__all__ = ["Sync"]
