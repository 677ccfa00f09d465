"""One search: score the messages that hold a term, demote the copies, then add the neighbours."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Any

from minilletta.core.messages import Message
from minilletta.core.seams import Seams
from minilletta.layers.recall.index import NONE, Index, searchable_text
from minilletta.layers.recall.scoring import bm25, demotion

SHARES = (0.5, 0.3)  # of a match's score, for the messages one and two places from it
SHORTLIST = 50
JUST_BELOW = 0.9


@dataclass(frozen=True)
class Hit:
    score: float
    conversation: str
    message: Message
    weight: float = 1.0  # what `demotion` left of the score
    searched: bool = False  # whether the agent ran a search in this message's turn


def bm25_scores(index: Index, terms: list[str], seams: Seams) -> Any:
    """An array of each message's BM25 score. Only those that hold a term cost any work."""
    import numpy as np

    # Ours is pure arithmetic, so it takes whole arrays; a replacement may need plain numbers.
    score: Any = np.vectorize(seams[bm25], otypes=[float]) if seams.replaced(bm25) else bm25
    scores, lengths = np.zeros(len(index)), np.array(index.lengths)
    for term in terms:
        if term in index.postings:
            holders, counts = np.unique(index.postings[term], return_counts=True)
            relative_lengths = lengths[holders] / lengths.mean()
            scores[holders] += score(counts, relative_lengths, len(holders), len(index))
    return scores


class Search:
    """Messages go by their numbers in the index, and are read only when they might be hits."""

    def __init__(self, index: Index, query: str, seams: Seams) -> None:
        self.index, self.query, self.seams = index, query, seams
        self.tokenize = cache(index.tokenize)
        self.terms = self.tokenize(query)
        self.scores = bm25_scores(index, self.terms, seams)
        self.conversations = list(index.bookmarks)
        self.hit = cache(self._hit)
        self.read = cache(lambda n: index.read(self.conversations[index.logs[n]], n))

    def best(self, limit: int) -> list[Hit]:
        shortlist = self._shortlist(max(limit, SHORTLIST))
        near = {n: self._neighbours(n) for n in shortlist}
        gifts: dict[int, float] = defaultdict(float)
        for n in shortlist:
            for m, share in near[n]:
                gifts[m] += share * self.hit(n).score * self.hit(n).weight
        totals = {n: (self.hit(n).score + gifts[n]) * self.hit(n).weight for n in {*gifts, *near}}
        originals = [n for n in shortlist if self.hit(n).weight >= 1]
        held = cache(lambda n: set(self.terms) & set(self.tokenize(searchable_text(self.read(n)))))
        for n in totals:
            if self.hit(n).weight < 1 and held(n):
                totals[n] = min(
                    [totals[n], *(JUST_BELOW * totals[o] for o in originals if held(n) <= held(o))]
                )
        for n in shortlist:
            if held(n) == set(self.terms):
                for m, _ in near[n]:
                    if not held(m):
                        totals[m] = min(totals[m], JUST_BELOW * totals[n])
        from dataclasses import replace

        order = sorted(
            totals,
            key=lambda n: (totals[n], self.read(n).created_at, self.index.offsets[n]),
            reverse=True,
        )
        return [replace(self.hit(n), score=totals[n]) for n in order if totals[n] > 0][:limit]

    def _shortlist(self, size: int) -> list[int]:
        """The best matches, down to the one that makes `size` originals."""
        matches = (self.scores > 0).nonzero()[0][::-1]
        shortlist: list[int] = []
        for number in map(int, matches[(-self.scores[matches]).argsort(kind="stable")]):
            shortlist.append(number)
            size -= self.hit(number).weight >= 1
            if not size:
                break
        return shortlist

    def _neighbours(self, number: int) -> list[tuple[int, float]]:
        found = []
        for links in (self.index.before, self.index.after):
            other = number
            for share in SHARES:
                if (other := links[other]) == NONE:
                    break
                found.append((other, share))
        return found

    def _hit(self, number: int) -> Hit:
        message, asked = self.read(number), self.index.prompts[number]
        prompt = self.read(asked).content if asked != NONE else ""
        searched = asked != NONE and bool(self.index.searched[asked])
        weight = self.seams[demotion](message, prompt, searched, self.query, self.tokenize)
        conversation = self.conversations[self.index.logs[number]]
        return Hit(float(self.scores[number]), conversation, message, weight, searched)
