"""A version is a list of layers, and nothing more."""

from minilletta.core.layer import Layer
from minilletta.layers.blocks import Blocks
from minilletta.layers.compaction import Compaction
from minilletta.layers.git_memory import GitMemory
from minilletta.layers.guardrails import Guardrails
from minilletta.layers.recall import Recall
from minilletta.layers.reflection import Reflection
from minilletta.layers.sync import Sync

VERSIONS: dict[str, list[type[Layer]]] = {
    "v0.1": [],
    "v0.2": [Blocks],
    "v0.3": [GitMemory],
    "v0.4": [GitMemory, Compaction],
    "v0.5": [GitMemory, Compaction, Recall],
    "v0.6": [GitMemory, Compaction, Recall, Reflection],
    "v0.7": [GitMemory, Compaction, Recall, Reflection, Sync],
    "v0.8": [GitMemory, Compaction, Recall, Reflection, Sync, Guardrails],
    "v0.9": [GitMemory, Compaction, Recall, Reflection, Sync, Guardrails],
    "v1.0": [GitMemory, Compaction, Recall, Reflection, Sync, Guardrails],
}

LATEST = "v1.0"
