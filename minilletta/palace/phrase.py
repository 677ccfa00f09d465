"""Finding a phrase by its words, whatever their case, width, spacing and punctuation."""

import re
import unicodedata
from collections.abc import Iterator

from minilletta.core.errors import MinillettaError
from minilletta.core.text import one_line

MAX_PHRASE_CHARACTERS = 1_000
QUOTE_CHARACTERS = 160

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # scripts with no gaps to go by
LETTER = f"[^\\W_{UNSPACED}]"
PIECE = re.compile(rf"{LETTER}+|\S")
TERM = re.compile(rf"{LETTER}{{3,}}|\d+|(?=([{UNSPACED}]{{2}}))")
COMMON = re.compile("the|and|for|are|was|with|that|this|you|your|our|have|has|not|use|user")
STEM_CHARACTERS = 5

CLAUSE_END = re.compile(r"[,;!?。\n]|\.(?=\s)|$")
SENTENCE_END = re.compile(r"[!?。\n]|\.\s")
ASKING = re.compile(
    r"\s*(?:recall\s*:|你?还记得|(?:do|did) (?:you|i|we)\b"
    r"|(?:what|which|who|where|when|why|how)(?:'s| is| are| was| were| do| does| did)\b"
    r"|(?:is|are|was|does|can|should)\b[^.!\n]*\?)"
)


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


class Phrase:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_PHRASE_CHARACTERS:
            raise MinillettaError(
                f"That is {len(text):,} characters; the limit is {MAX_PHRASE_CHARACTERS:,}. "
                "A few telling words are enough."
            )
        pieces = [piece for piece in PIECE.findall(fold(text)) if _counts(piece)]
        if not pieces:
            raise MinillettaError('Give some words to look for, as in: minilletta why "pnpm"')
        self.text = one_line(text)
        self._pattern = re.compile(r"[\W_]*?".join(map(_whole, pieces)))
        self._longest = max(pieces, key=len)
        self._terms = _terms(text)

    def is_in(self, text: str) -> bool:
        return next(self._matches(text), None) is not None

    def lines(self, text: str) -> list[tuple[int, str]]:
        """The number of each line on which the phrase starts, and a quotation of that line."""
        lines, found = text.split("\n"), dict[int, str]()
        for match in self._matches(text):
            before = match.string[: match.start()]
            first, column = before.count("\n"), len(before.rpartition("\n")[2])
            spanned = " ".join(lines[first : first + match[0].count("\n") + 1])
            found.setdefault(first + 1, shorten(spanned, column))
        return list(found.items())

    def quote(self, text: str) -> str:
        return next((quote for _, quote in self.lines(text)), shorten(text))

    def is_stated_in(self, text: str) -> bool:
        """Whether `text` says the phrase, as opposed to only asking about it."""
        return any(not _is_asked(match) for match in self._matches(text))

    def likeness(self, text: str) -> float:
        """The share of the phrase's telling words that `text` also has, in any order."""
        return len(self._terms & _terms(text)) / max(1, len(self._terms))

    def _matches(self, text: str) -> Iterator[re.Match[str]]:
        folded = fold(text)
        return self._pattern.finditer(folded if self._longest in folded else "")


def shorten(text: str, keep_from: int = 0) -> str:
    """One short line of `text` that includes the character at `keep_from`."""
    start = max(0, min(keep_from - QUOTE_CHARACTERS // 4, len(text) - QUOTE_CHARACTERS))
    end = start + QUOTE_CHARACTERS
    shown = one_line(text[start:end])
    return ("…" if start else "") + shown + ("…" if text[end:].strip() else "")


def _counts(piece: str) -> bool:
    """Punctuation does not, but symbols do: C++ is not C, and 🦉 may be the whole point."""
    return piece == "#" or not (piece == "`" or unicodedata.category(piece[0]).startswith("P"))


def _whole(piece: str) -> str:
    is_word = re.match(LETTER, piece)
    return f"(?<!{LETTER}){piece}(?!{LETTER})" if is_word else re.escape(piece)


def _terms(text: str) -> set[str]:
    words = (match[1] or match[0] for match in TERM.finditer(fold(text)))
    return {word.rstrip("s")[:STEM_CHARACTERS] for word in words if not COMMON.fullmatch(word)}


def _is_asked(match: re.Match[str]) -> bool:
    text = match.string
    start = max((end.end() for end in SENTENCE_END.finditer(text, 0, match.start())), default=0)
    end = CLAUSE_END.search(text, match.end())
    assert end is not None  # the end of the text ends a clause
    return end[0] == "?" or text[: end.start()].endswith("吗") or bool(ASKING.match(text, start))
