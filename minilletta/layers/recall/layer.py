"""The layer that offers search to the model."""

import re
from dataclasses import dataclass

from minilletta.core.layer import Layer
from minilletta.core.messages import Message
from minilletta.core.tools import Function


@dataclass(frozen=True)
class Hit:
    score: float
    conversation: str
    message: Message


class Recall(Layer):
    def search(self, query: str, limit: int) -> list[Hit]:
        from rank_bm25 import BM25Plus

        said = [
            (c.id, m) for c in self.host.conversations() for m in c.messages() if m.is_from_user
        ]
        if not said:
            return []
        words = re.compile(r"[a-z0-9]+|\w").findall
        ranker = BM25Plus([words(m.content.lower()) for _, m in said], delta=0)
        scores = ranker.get_scores(words(query.lower()))
        hits = [Hit(score, *pair) for score, pair in zip(scores, said, strict=True) if score > 0]
        return sorted(hits, key=lambda hit: -hit.score)[:limit]

    def tools(self) -> list[Function]:
        def recall_search(query: str, limit: int = 5) -> str:
            """Search all past messages by keyword."""
            hits = self.search(query, limit)
            return "\n".join(hit.message.content for hit in hits) or "No message matches."

        return [recall_search]
