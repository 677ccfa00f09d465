"""Making text fit to be stored or shown."""

import re

# A terminal obeys these. U+2028 and U+2029 break a line, and U+202D and U+202E reverse it.
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202d\u202e\ud800-\udfff]")


def spelt_out(text: str, keep: str = "") -> str:
    """Each control character becomes its escape, unless it is in `keep`."""
    return CONTROL.sub(lambda each: each[0] if each[0] in keep else ascii(each[0])[1:-1], text)


def printable(text: str) -> str:
    """Bytes that were not UTF-8 become question marks, since JSON cannot carry them."""
    return text.encode(errors="replace").decode()


def one_line(text: str) -> str:
    return " ".join(text.split())


def shortened(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[: characters - 1]}…"


def as_sentence(text: str) -> str:
    return text if text.endswith(tuple(".!?。！？")) else f"{text}."


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
