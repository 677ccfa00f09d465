"""v0.5: search over every message that the agent has ever logged."""

from minilletta.layers.recall.layer import Hit, Recall

__all__ = ["Hit", "Recall"]
