"""How well a message matches a query, and how much of that score it deserves to keep."""

import math
import re

from minilletta.core.messages import Message
from minilletta.layers.recall.words import Tokenize

K1 = 0.9  # how soon repeating a term stops helping
B = 0.4  # how much a long message is marked down

COPY = 0.1
ECHO = 0.7
QUOTED_CHARACTERS = 20
SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|[。！？]|$)", re.MULTILINE)
QUESTION = re.compile(
    r"[?？吗]$|^(?:recall\s*[:：]|(?:do you|remind me|tell me|what(?:'s| is| was))\b)|是多少|是什么",
    re.IGNORECASE,
)


def bm25(count: float, relative_length: float, holders: int, total: int) -> float:
    """What a message earns for using a term `count` times, when `holders` of `total` use it."""
    rarity = math.log((total + 1) / holders)
    damping = K1 * (1 - B + B * relative_length)
    return rarity * count * (K1 + 1) / (count + damping)


def statements(text: str) -> str:
    """A text without its questions."""
    return " ".join(s for s in SENTENCE.findall(text) if not QUESTION.search(s.strip()))


def demotion(
    message: Message, prompt: str, searched: bool, query: str, tokenize: Tokenize
) -> float:
    """The share of its score that a message keeps: 1 for an original, less for an echo of one."""
    wanted, words = set(tokenize(query)), set(tokenize(message.content))
    matched = wanted & words
    if message.kind == "summary":
        return COPY
    if message.role == "assistant":
        quotes = len(prompt) > 4 and prompt[:QUOTED_CHARACTERS] in message.content
        if searched or quotes:
            return COPY
    if matched and not matched & set(tokenize(statements(message.content))):
        return COPY if len(words - wanted) <= len(matched) else ECHO
    if message.role == "assistant" and matched and matched <= set(tokenize(prompt)):
        return ECHO
    return 1.0
