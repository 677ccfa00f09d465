"""How well a message matches a query, and how much of that score it deserves to keep."""

import math
import re

from minilletta.core.messages import Message
from minilletta.layers.recall.words import Tokenize

K1 = 0.9  # how much it helps to repeat a term
B = 0.4  # how much a long message is marked down

COPY = 0.2  # the weight of a message that only repeats another
ECHO = 0.85  # the weight of one that took the query's words from another, but may add to them
QUOTED_CHARACTERS = 20
SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|[。！？]|$)", re.MULTILINE)
QUESTION = re.compile(
    r"[?？吗]\s*$|是多少|是什么|^(?:请问|请?告诉我|帮我查|查一下)"
    r"|^(?:recall\s*[:：]|(?:do you|tell me|what(?:'s| is| was))\b)",
    re.IGNORECASE,
)


def bm25(count: float, relative_length: float, holders: int, total: int) -> float:
    """What a message earns for using a term `count` times, when `holders` of `total` use it."""
    rarity = math.log((total + 1) / holders)
    damping = K1 * (1 - B + B * relative_length)
    return rarity * count * (K1 + 1) / (count + damping)


def statements(text: str) -> str:
    """A text without its questions."""
    return " ".join(each for each in SENTENCE.findall(text) if not QUESTION.search(each))


def ends_in_question(text: str) -> bool:
    return any(map(QUESTION.search, SENTENCE.findall(text)[-1:]))


def quotes(reply: str, prompt: str) -> bool:
    """Whether a reply repeats how its prompt begins. A word or two is not a quotation."""
    return len(prompt.encode()) >= 12 and prompt[:QUOTED_CHARACTERS] in reply


def demotion(
    message: Message, prompt: str, searched: bool, query: str, tokenize: Tokenize
) -> float:
    """The share of its score that a message keeps, given how its turn began and went on."""
    is_reply = message.role == "assistant"
    if message.kind == "summary":
        return COPY
    if is_reply and (searched or quotes(message.content, prompt)):
        return COPY
    terms = set(tokenize(message.content))
    matched = terms & set(tokenize(query))
    stated = matched & set(tokenize(statements(message.content)))
    if matched and not stated:  # it only asks about them
        asks_the_same = len(matched) >= len(terms) / 2
        return COPY if asks_the_same else ECHO
    if matched and is_reply and matched <= set(tokenize(prompt)):
        return ECHO
    return 1.0
