"""v1.0: read-only views of an agent. Nothing here writes, locks, fetches or repairs."""

from minilletta.palace.conversations import describe_conversation
from minilletta.palace.snapshot import describe_files
from minilletta.palace.verdicts import decide_verdict

SEAMS = (describe_files, describe_conversation, decide_verdict)

__all__ = ["SEAMS"]
