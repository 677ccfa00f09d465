"""Making text fit to be stored or shown."""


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
