"""v0.4: when the context nears the window, its oldest messages give way to a summary."""

from minilletta.layers.compaction.layer import Compaction

__all__ = ["Compaction"]
