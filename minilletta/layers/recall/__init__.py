"""v0.5: search over every message that the agent has ever logged."""

from minilletta.layers.recall.layer import Recall
from minilletta.layers.recall.search import Hit

__all__ = ["Hit", "Recall"]
