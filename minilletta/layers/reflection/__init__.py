"""v0.6: a second agent reads the conversation afterwards, and saves what the first one missed."""

from minilletta.layers.reflection.layer import Reflection

__all__ = ["Reflection"]
