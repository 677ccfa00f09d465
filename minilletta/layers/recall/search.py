"""One search: score the matches, let their neighbours borrow, and keep originals on top."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from minilletta.core.messages import Message
from minilletta.core.seams import Seams
from minilletta.layers.recall.index import NONE, Index, searchable_text
from minilletta.layers.recall.scoring import COPY, bm25, demotion, ends_in_question

# What a match lends to the messages one and two places away. Answers tend to come after.
SHARES_AFTER = [0.8, 0.6]
SHARES_BEFORE = [0.6, 0.5]
ANSWER_SHARE = 0.6
JUST_BELOW = 0.9
ENOUGH_ORIGINALS = 50
MOST_COPIES = 2_000


@dataclass(frozen=True)
class Hit:
    """A message that a search found, and where its score came from."""

    score: float
    conversation: str
    message: Message
    terms: dict[str, float] = field(default_factory=dict)  # BM25, for each term that it holds
    borrowed: dict[str, float] = field(default_factory=dict)  # from neighbours, for the others
    weight: float = 1.0  # the verdict of `demotion`

    @property
    def is_original(self) -> bool:
        return self.weight >= 1 and bool(self.terms)


def bm25_scores(index: Index, terms: list[str], seams: Seams) -> tuple[Any, dict[str, int]]:
    """An array of each message's BM25 score, and how many messages hold each term."""
    import numpy as np

    # Ours is pure arithmetic, so it takes whole arrays; a replacement may need plain numbers.
    score: Any = np.vectorize(seams[bm25], otypes=[float]) if seams.replaced(bm25) else bm25
    scores, lengths, holders = np.zeros(len(index)), np.array(index.lengths), {}
    for term in filter(index.postings.__contains__, terms):
        numbers, counts = np.unique(index.postings[term], return_counts=True)
        holders[term] = len(numbers)
        relative_lengths = lengths[numbers] / index.mean_length
        scores[numbers] += score(counts, relative_lengths, len(numbers), len(index))
    return scores, holders


class Search:
    """Messages go by their numbers in the index, and are read only if they might be hits.

    `asked` is given when the model searches: the words of the user that it is answering.
    """

    def __init__(self, index: Index, seams: Seams, query: str, asked: str | None = None) -> None:
        self.index, self.seams, self.query, self.asked = index, seams, query, asked
        self.conversations = list(index.bookmarks)
        self.tokenize, self.read = cache(index.tokenize), cache(self._read)
        self.alone = cache(self._alone)
        terms = list(dict.fromkeys(self.tokenize(query)))
        self.scores, self.holders = bm25_scores(index, terms, seams)

    def best(self, limit: int) -> list[Hit]:
        shortlist = self._shortlist(max(limit, ENOUGH_ORIGINALS))
        loans: dict[int, dict[str, float]] = {number: {} for number in shortlist}
        for lender in shortlist:
            for neighbour, share in self._neighbours(lender):
                loan = loans.setdefault(neighbour, {})
                for term, score in self.alone(lender).terms.items():
                    loan[term] = max(loan.get(term, 0), share * score)
        hits = [with_loan(self.alone(number), loans[number]) for number in sorted(loans)[::-1]]
        # Sorting is stable, so this settles the ties in the next sort. Of two equals, the newer.
        hits.sort(key=lambda h: (h.score, h.message.created_at, h.conversation), reverse=True)
        hits = sorted(below_originals(hits), key=lambda hit: -hit.score)
        return [hit for hit in hits if hit.score > 0][:limit]

    def _shortlist(self, originals: int) -> list[int]:
        """The best matches, down to the one that makes this many originals."""
        import numpy as np

        matches = np.flatnonzero(self.scores > 0)
        # Ties go by place in the logs, since numbers depend on when each log was indexed.
        logs = np.argsort(np.argsort(self.conversations))[np.array(self.index.logs)[matches]]
        order = np.lexsort((logs, np.array(self.index.offsets)[matches], self.scores[matches]))
        shortlist = []
        for number in matches[order[::-1][: originals + MOST_COPIES]].tolist():
            shortlist.append(number)
            originals -= self.alone(number).is_original
            if not originals:
                break
        return shortlist

    def _neighbours(self, number: int) -> Iterator[tuple[int, float]]:
        """Those that may borrow from a match, with their shares."""
        index, hit = self.index, self.alone(number)
        directions = [(index.after, SHARES_AFTER), (index.before, SHARES_BEFORE)]
        if hit.weight <= COPY:  # it leads nowhere, unless it is a question with an answer
            is_answered = ends_in_question(hit.message.content) and not index.led_to_search(number)
            directions = [(index.after, [ANSWER_SHARE])] if is_answered else []
        for links, shares in directions:
            neighbour = number
            for share in shares:
                if (neighbour := links[neighbour]) == NONE:
                    break
                yield neighbour, share

    def _alone(self, number: int) -> Hit:
        """A message's hit before it has borrowed anything."""
        index, message = self.index, self.read(number)
        counts = Counter(self.tokenize(searchable_text(message)))
        length = index.lengths[number] / index.mean_length
        terms = {
            term: float(self.seams[bm25](counts[term], length, holders, len(index)))
            for term, holders in self.holders.items()
            if term in counts
        }
        opening = index.prompts[number]
        prompt = self.read(opening).content if opening != NONE else ""
        searched = index.led_to_search(number)
        weight = self.seams[demotion](message, prompt, searched, self.query, self.tokenize)
        is_request = searched and (message.content == self.asked or weight <= COPY)
        if self.asked is not None and message.is_from_user and is_request:
            weight = 0  # a request to search is no answer, even when there is no other
        return Hit(0, self.conversations[index.logs[number]], message, terms, weight=weight)

    def _read(self, number: int) -> Message:
        return self.index.read(self.conversations[self.index.logs[number]], number)


def with_loan(hit: Hit, loan: dict[str, float]) -> Hit:
    """A hit with its score: the terms that it holds, and those that it lacks but can borrow."""
    borrowed = {term: score for term, score in loan.items() if term not in hit.terms}
    score = hit.weight * (sum(hit.terms.values()) + sum(borrowed.values()))
    return replace(hit, score=score, borrowed=borrowed)


def below_originals(hits: list[Hit]) -> Iterator[Hit]:
    """No copy or neighbour outranks an original that itself holds all the terms they score for."""
    originals = [hit for hit in hits if hit.is_original]  # best first
    weakest = {frozenset(hit.terms): hit.score for hit in originals}
    for hit in hits:
        is_copy = hit.weight <= COPY and bool(hit.terms)
        terms = set(hit.terms) if is_copy else {*hit.terms, *hit.borrowed}
        ceilings = [score for held, score in weakest.items() if terms <= held]
        if is_copy and originals:  # it may match on "do you remember", which no original holds
            ceilings.append(originals[0].score)
        if hit.is_original and not hit.borrowed:
            ceilings = []
        yield replace(hit, score=min([hit.score, *(JUST_BELOW * score for score in ceilings)]))
