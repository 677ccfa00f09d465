"""v0.5: search all that was ever logged, before each turn and whenever the model asks."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import dropwhile, islice

from minilletta.core import words
from minilletta.core.errors import MinillettaError, ModelError
from minilletta.core.layer import AgentLike, Layer
from minilletta.core.messages import Message, Request, current_turn_start
from minilletta.core.tools import Function
from minilletta.core.turn import Turn
from minilletta.layers import ranking
from minilletta.layers.git_memory import GitMemory
from minilletta.store.memory.files import is_markdown, is_text, not_deferred
from minilletta.store.memory.sources import causes_of_removed, without_removed
from minilletta.store.search.database import Database
from minilletta.store.search.hits import ALWAYS, Span, check_search, passage, span_of
from minilletta.store.search.hits import Hit as Hit
from minilletta.store.search.index import Index

Test = Callable[[Hit], bool]

GUIDANCE = "If the user asks about the past and you see no answer, search. Never guess."
HEADING = "Quotations from the past, found by a search. Use them only if they help."
LONG_QUERY = 50  # with more words, single characters and neighbours would match every message


def matches_well(hit: Hit, subjects: list[set[str]]) -> bool:
    """It has a fair share of a subject's terms, and few messages would have them by chance."""
    # Most words of a task are new: "Draft a letter to the landlord" needs only its one rare word.
    is_rare = hit.chance <= 3 and any(len(term) > 1 for term in subjects[0] & hit.terms.keys())
    share = max(len(subject & hit.terms.keys()) / len(subject) for subject in subjects)
    return hit.chance <= 50 and share >= (1 / 8 if is_rare else 0.3)


class Recall(Layer):
    name = "recall"

    def __init__(self, agent: AgentLike) -> None:
        super().__init__(agent)
        self.tokenize, self.bm25, self.demotion = ranking.tokenize, ranking.bm25, ranking.demotion
        self.database = Database(agent.folder)
        self.searches_every_note = False  # the agent has all but the deferred ones in its prompt

    def set_up(self) -> None:
        self.database.may_save = True

    def guidance(self) -> str:
        return GUIDANCE

    def tools(self) -> list[Function]:
        def recall_search(query: str, since: str = "", until: str = "", limit: int = 5) -> str:
            """Search past conversations and notes. Dates are YYYY-MM-DD."""
            context = self.agent.turn.conversation.context() if self.agent.turn else []
            own = {message.content for message in context[current_turn_start(context) :]}
            span = span_of(since, until, self.agent.clock)
            hits = self.find(query, limit, lambda hit: hit.message.content not in own, span)[:limit]
            lines = [self.quote(hit, query, 120 if n else 320) for n, hit in enumerate(hits)]
            return "\n".join(lines) or "No message matches."

        return [recall_search]

    def before_turn(self, turn: Turn) -> None:
        """A small model seldom knows that it should search, so search for it."""
        text, lines = turn.user_text, [HEADING]
        query = text if len(text) < 600 else f"{text[:300]}\n{text[-300:]}"
        # The prompt may fill two thirds of the window. Take a third of what is then left.
        budget = min(300, (turn.model.context_window // 3 - turn.estimate(text)) // 3)
        try:
            for hit in self.worth_showing(query, turn)[:3] if budget > 0 else []:
                line = self.quote(hit, query, min(320, 2 * budget))
                lines += [line] if turn.estimate("\n".join([*lines, line])) <= budget else []
        except MinillettaError as error:
            turn.emit("warning", f"Nothing was recalled. {error}")
        if lines[1:]:
            turn.show("\n".join(lines))

    def make_room(self, turn: Turn, request: Request, refused: ModelError | None) -> bool:
        """What the server refuses may be a quotation, which nobody has asked for."""
        if withdrawn := bool(refused and turn.shown):
            turn.shown.clear()
        return withdrawn

    def worth_showing(self, query: str, turn: Turn) -> list[Hit]:
        parts = [query, *filter(words.is_question, words.sentences(query))]
        small_talk = set(self.tokenize(words.SMALL_TALK))
        if not (subjects := [s for part in parts if (s := set(self.tokenize(part)) - small_talk)]):
            return []
        seen = {turn.user_text, *(message.content for message in turn.conversation.context())}

        def is_news(hit: Hit) -> bool:
            is_second_hand = hit.message.role == "tool" or hit.message.kind == "summary"
            return not is_second_hand and hit.message.content not in seen

        hits = self.find(query, 3, is_news, only=lambda hit: matches_well(hit, subjects))
        distinct = {hit.message.content: hit for hit in reversed(hits)}
        hits = [hit for hit in hits if hit is distinct[hit.message.content]][:10]
        told = [
            h for h in hits if not all(map(words.is_question, words.sentences(h.message.content)))
        ]
        return self.less_removed(told)

    def less_removed(self, hits: list[Hit]) -> list[Hit]:
        """What was taken out of memory must not be pushed back. The tool still finds it."""
        if not hits or not (memory := self.agent.find(GitMemory)):
            return hits
        stated, asked = causes_of_removed(memory.repository)
        kept = []
        for hit in hits:
            if hit.turn in asked or (hit.turn in stated and not hit.message.is_from_user):
                continue  # the request to remove it, and the agent's replies, repeat the line
            [left] = without_removed([hit.message], memory.repository)
            if left == hit.message or hit.terms.keys() & self.tokenize(left.content):
                kept.append(replace(hit, message=left))
        return kept

    def search(self, query: str, limit: int, span: Span = ALWAYS) -> list[Hit]:
        """The logged messages that best match `query`."""
        return self.find(query, limit, lambda hit: hit.message.kind != "memory", span)[:limit]

    def find(
        self, query: str, limit: int, allowed: Test, span: Span = ALWAYS, only: Test | None = None
    ) -> list[Hit]:
        """Best first. With `only`: those that pass it by their own words, and their answers."""
        check_search(query, limit)
        tokenize, is_long = cache(self.tokenize), len(words.words(query)) > LONG_QUERY
        terms = [term for term in tokenize(query) if len(term) > 1 or not is_long]

        def weigh(hit: Hit) -> float:
            return self.demotion(hit.message, hit.searched, query, tokenize) if allowed(hit) else 0

        def look(index: Index) -> list[Hit]:
            hits = index.matches(terms, span, weigh, only, max(limit, 10 if only else 50), is_long)
            if (embedder := self.agent.embedder) and query.strip() and not only:
                from minilletta.store.search.vectors import Vectors

                hits = Vectors(index, embedder, self.agent.conceal).add_meaning(query, span, hits)
            if not (hits := [hit for hit in hits if hit.weight > 0]):
                return []
            rarity = {term: n * terms.count(term) ** 0.5 for term, n in index.rarity.items()}
            scores = self.bm25([hit.tokens for hit in hits], rarity, index.mean_length)
            for hit, earned in zip(hits, scores, strict=True):
                hit.terms = earned
            return ranking.ranked(hits, tokenize)

        hits = self.database.search(look, self.tokenize, self.deferred_files())
        answers = [ranking.answer_to(hit) for hit in hits if only and only(hit)]
        return [hit for hit in hits if not only or only(hit) or hit in answers]

    def deferred_files(self) -> dict[str, str]:
        with suppress(MinillettaError):  # with no git memory, or a damaged one, search the logs
            memory = self.agent.layer(GitMemory)
            files = memory.repository.files()
            deferred = sorted(files.keys() - not_deferred(files, memory.tier_of))
            paths = filter(is_markdown, files) if self.searches_every_note else deferred
            return {path: files[path] for path in paths if is_text(path + files[path])}
        return {}

    def with_its_call(self, hit: Hit) -> list[Message]:
        """In an older log, only the call says which tool a result came from."""
        if hit.message.role != "tool" or hit.message.outside:
            return [hit.message]
        log = self.agent.conversation(hit.conversation).newest_first()
        earlier = dropwhile(lambda message: message.id != hit.message.id, log)
        return [hit.message, *islice((message for message in earlier if message.tool_calls), 1)]

    def quote(self, hit: Hit, query: str, size: int) -> str:
        """A hit on one line, with about `size` bytes of what matches."""
        if self.agent.turn:
            self.agent.turn.quoted += self.with_its_call(hit)  # it may be text from outside
        text = passage(self.agent.conceal(hit.message.content), query, self.tokenize, size)
        return f"{self.agent.conceal(hit.label(self.agent.clock))} {text}"
