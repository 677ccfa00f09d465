"""The part of a message that is worth showing for a query."""

import re

from minilletta.core.text import one_line
from minilletta.layers.recall.words import Tokenize

WORD_CHARACTERS = 20
BROKEN_WORD = re.compile(rf"[!-~]{{0,{WORD_CHARACTERS}}}")


def passage(text: str, query: str, tokenize: Tokenize, size: int) -> str:
    """One line of about `size` bytes, from where `text` holds most of the query's terms."""
    text, wanted = one_line(text), set(tokenize(query))
    if len(text.encode()) <= size:
        return text
    width = size * len(text) // len(text.encode())

    def merit(start: int) -> tuple[int, ...]:
        # An answer tends to follow the words that find it, so they should come early.
        parts = (text[start : start + width], text[start : start + width // 2])
        return tuple(len(wanted.intersection(tokenize(part))) for part in parts)

    start = min(max(range(0, len(text), width // 4), key=merit), len(text) - width)
    end = start + width
    start -= _rest_of_word(text[max(0, start - WORD_CHARACTERS) : start][::-1])
    end += _rest_of_word(text[end:])
    return ("…" if start else "") + text[start:end].strip() + ("…" if end < len(text) else "")


def _rest_of_word(text: str) -> int:
    """How far to go on so as not to cut a word or a number in two."""
    match = BROKEN_WORD.match(text)
    return match.end() if match else 0
