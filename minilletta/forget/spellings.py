"""Finding one text however it was typed or stored, and putting a mark in its place."""

import json
import re
import unicodedata
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import count
from typing import Any

import regex

from minilletta.core.messages import compact_json
from minilletta.core.words import INSIDE_A_WORD, UNSPACED
from minilletta.store.memory.history import decode, encode
from minilletta.store.memory.validation import Limits

Span = tuple[int, int]

MARK = "_erased_"
PLAIN = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}  # Unicode keeps these whole
SHORTEST_CUT = 8  # a subject or an echo may keep only the start of a text, and then "…"
ESCAPE = r'\\\\*(?:(?:u[dD][89abAB][0-9a-fA-F]{2}\\+)?u[0-9a-fA-F]{4}|[nrt"/])'
# Ids, times and hashes tie the records together, and hold a text only by chance.
STRUCTURE = re.compile(r"id|role|kind|stage|status|trigger|at|day|.*(Ids?|At|Revision|Hash)")
FREE_FORM = ("extra", "before", "after", "models")  # below these, even keys and numbers are text


def folded(text: str) -> str:
    """Without letter case, accents or full-width forms."""
    apart = unicodedata.normalize("NFKD", text).casefold()
    return re.sub("[\u0300-\u036føłđıæœ]", lambda each: PLAIN.get(each[0], ""), apart)


def unescaped(text: str) -> str:
    """A text that was stored as JSON, perhaps more than once, as it was typed."""
    return re.sub(ESCAPE, lambda escape: _meaning(escape[0]), text).replace("&lt;", "<")


@cache
def _meaning(escape: str) -> str:
    return str(json.loads('"' + re.sub(r"\\+", r"\\", escape) + '"'))


@cache
def _letters(unit: str) -> str:
    return folded(unescaped(unit))


def _pattern_for(text: str) -> str:
    """The letters and digits of `text`, with whatever may stand between them."""
    text = re.sub(r"^[-*•] +", "", folded(text).strip())  # as when a line of memory is pasted
    steps = regex.findall(r"([\W_]*)([^\W_]|$)", text)
    (opening, first), *rest = [step for step in steps if step[1]] or [("", "(?!)")]
    parts, last = [_edge(opening) + first], first
    for gap, character in rest:
        step = _gap(last, gap, character) + character
        parts.append(rf"(?:{step}|(?= ?\.\.\.))" if len(parts) >= SHORTEST_CUT else step)
        last = character
    return "".join(parts) + _edge(regex.findall(r"(?r)[\W_]*$", text)[0])


def _edge(symbols: str) -> str:
    """A full stop or a quote may be missing, but C++ is not C."""
    is_optional = regex.compile(r"[\p{Term}\p{QMark}\p{Ps}\p{Pe}`]").match
    return "".join(regex.escape(each) + "?" * bool(is_optional(each)) for each in symbols)


def _gap(left: str, gap: str, right: str) -> str:
    if left.isdigit() and right.isdigit() and gap in ("", ".", ","):  # 2,500 is 2500; 25.00 is not
        thousands = r"[.,](?=\d{3})"
        return r"(?:[.,]|[ -]?(?=\d{3}))" if gap else rf"(?:{thousands}|[ ()/\p{{Pd}}]{{0,3}}+)"
    if gap:
        symbol = r"[\W_]" if "\n" in gap else r"[[\W_]--\n]"  # two list items are not one phrase
        return rf"(?>\s++(?=\w)|%(?:20|40|2b)|{symbol}{{0,{len(gap) + 3}}})"  # "%20" is in a URL
    is_one_word = (left + right).isalpha() and not regex.search(f"(?V1){UNSPACED}", left + right)
    in_a_name = r"(?:(?<=\b\w)['’](?=\w{3}))?"  # O'Brien, but not she'll or I've
    return in_a_name if is_one_word else "[ -]?"


class Eraser:
    """Puts `mark` wherever `text` stands as whole words or, if `inside_words`, anywhere."""

    def __init__(self, text: str, inside_words: bool = False, mark: str = MARK) -> None:
        self.mark, self.inside_words = mark, inside_words
        pattern, edge = _pattern_for(text), f"(?!{INSIDE_A_WORD})"
        self._anywhere = regex.compile(pattern, regex.VERSION1)
        self._whole = regex.compile(edge + pattern + edge, regex.VERSION1)
        self._names: dict[str, str] = {}

    def may_be_in(self, text: str) -> bool:
        """A quick test, which spares nearly every file a closer look."""
        return any(self._anywhere.search(folded(each)) for each in {text, unescaped(text)})

    def spans(self, text: str, inside_words: bool = False) -> list[Span]:
        """Where the copies are, in order."""
        spans: list[Span] = []
        if self.may_be_in(text):
            for start, end in sorted(self._matches(text, inside_words or self.inside_words)):
                if spans and start < spans[-1][1]:
                    start, end = spans[-1][0], max(end, spans.pop()[1])
                spans.append((start, end))
        return spans

    def _matches(self, text: str, inside_words: bool) -> Iterator[Span]:
        # "C:\new" may hold a line break or the word "new", so read it both ways.
        as_typed, as_stored = "(?s).", f"(?s){ESCAPE}|&lt;|."
        for unit in [as_typed] if unescaped(text) == text else [as_typed, as_stored]:
            units = [(_letters(each[0]), each.span()) for each in re.finditer(unit, text)]
            origin = [span for letters, span in units for _ in letters] + [(len(text), 0)]
            pattern = self._anywhere if inside_words else self._whole
            for match in pattern.finditer("".join(letters for letters, _ in units)):
                if origin[match.end() - 1] != origin[match.end()]:  # not half of a syllable
                    yield origin[match.start()][0], origin[match.end()][0]

    def text(self, text: str) -> str:
        pieces, done = [], 0
        for start, end in self.spans(text):
            pieces += [text[done:start], self.mark]
            done = end
        return "".join(pieces) + text[done:]

    def name(self, path: str) -> str:
        """A path without the text. Two spellings of it never become one name."""
        if (new := self.text(path)) != path and path not in self._names:
            numbered = (new.replace(self.mark, f"{self.mark}{n}") for n in count(2))
            taken = set(self._names.values())
            self._names[path] = next(n for n in numbered if n not in taken) if new in taken else new
        return self._names.get(path, path)

    def file(self, data: bytes) -> bytes:
        """One of memory's files. A list item that held only the text goes altogether."""
        for bom, codec in (BOM_UTF16_LE, "utf-16-le"), (BOM_UTF16_BE, "utf-16-be"):
            with suppress(UnicodeError):
                if data.startswith(bom):
                    return self.text(data.decode(codec)).encode(codec)
        if (new := self.text(old := decode(data))) == old:
            return data
        with suppress(ValueError):
            Limits.model_validate_json(old.removeprefix("\ufeff"))  # its keys and numbers must stay
            strings = r'"((?:\\.|[^"\\])*)"(\s*:)?'
            return encode(re.sub(strings, lambda m: m[0] if m[2] else f'"{self.text(m[1])}"', old))
        return encode(re.sub(rf"(?m)^[-*] {self.mark}[.。]?\r?\n", "", new))

    def record(self, data: bytes) -> bytes:
        """One JSON record, which stays valid. A damaged one is treated as plain text."""
        try:
            if not self.may_be_in(decode(data)):
                return data
            if (new := self._value(old := json.loads(data), False)) == old:
                return data
        except (ValueError, RecursionError):
            return encode(self.text(decode(data)))
        if isinstance(new, dict):
            new.pop("extra", None)  # a server's signed or encoded copy of the same words
        return compact_json(new).encode(errors="backslashreplace") + b"\n"

    def _value(self, value: Any, is_free: bool) -> Any:
        if isinstance(value, list):
            return [self._value(each, is_free) for each in value]
        if isinstance(value, dict):
            return dict(self._entry(key, each, is_free) for key, each in value.items())
        if isinstance(value, str) or (is_free and self.spans(str(value))):
            return self.text(str(value))
        return value

    def _entry(self, key: str, value: Any, is_free: bool) -> tuple[str, Any]:
        if is_free:
            return self.name(key), self._value(value, True)
        if key == "arguments" and isinstance(value, str):  # JSON inside JSON
            with suppress(ValueError):
                new = self._value(old := json.loads(value), True)
                return key, value if new == old else compact_json(new)
        return key, value if STRUCTURE.fullmatch(key) else self._value(value, key in FREE_FORM)
