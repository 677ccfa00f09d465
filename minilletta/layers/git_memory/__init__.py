"""v0.3: memory as Markdown files in git. Only what is committed reaches the model."""

from minilletta.layers.git_memory.layer import GitMemory

__all__ = ["GitMemory"]
