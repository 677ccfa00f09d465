"""The layer that offers search to the model."""

from minilletta.core.errors import MinillettaError
from minilletta.core.layer import Layer
from minilletta.core.tools import Function
from minilletta.layers.recall.index import Index
from minilletta.layers.recall.passage import passage
from minilletta.layers.recall.scoring import bm25, demotion
from minilletta.layers.recall.search import Hit, Search
from minilletta.layers.recall.words import tokenize

BEST_PASSAGE_BYTES = 320
OTHER_PASSAGE_BYTES = 120


class Recall(Layer):
    seams = (tokenize, bm25, demotion)
    _index: Index | None = None

    def search(self, query: str, limit: int) -> list[Hit]:
        if limit < 1:
            raise MinillettaError(f"The limit must be 1 or more, not {limit}.")
        index = self._index
        if index is None or index.is_stale():
            index = Index(self.host.folder / "conversations", self.host.seams[tokenize])
        for conversation in self.host.conversations():
            index.catch_up(conversation.id)
        self._index = index
        return Search(index, query, self.host.seams).best(limit)

    def line(self, hit: Hit, query: str, size: int = BEST_PASSAGE_BYTES) -> str:
        """A hit on one line: when, where, who, and the passage that matches."""
        message = hit.message
        time = message.created_at[:16].replace("T", " ")
        speaker = " ".join((message.kind or message.name or message.role).split())
        text = passage(message.content, query, self.host.seams[tokenize], size)
        return f"[{time} {hit.conversation}] {speaker}: {text}"

    def tools(self) -> list[Function]:
        def recall_search(query: str, limit: int = 5) -> str:
            """Search all past messages by keyword."""
            hits = [
                hit for hit in self.search(query, limit) if not (hit.searched and hit.weight < 1)
            ]
            lines = [
                self.line(hit, query, OTHER_PASSAGE_BYTES if rank else BEST_PASSAGE_BYTES)
                for rank, hit in enumerate(hits)
            ]
            return "\n".join(lines) or "No message matches."

        return [recall_search]
