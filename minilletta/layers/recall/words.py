"""From text to the terms that a search compares."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

Tokenize = Callable[[str], list[str]]

CJK = "\u3040-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af"
LATIN = "a-z0-9à-öø-ɏ"
RUNS = re.compile(rf"([{CJK}]+)|([{LATIN}]+|[^\W_{CJK}{LATIN}]+)")
STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about am an and any are as at be been but by can could d did do does for from had has
        have he her him his how i if in is it its ll m me my of on or our re s she should so t that
        the their them there they this to ve was we were what when where which who why with would
        you your""",
    )
)


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    """An English word without its ending, so that "ports" and "port" become one term."""
    import snowballstemmer

    return str(snowballstemmer.stemmer("english").stemWord(word))


def tokenize(text: str) -> list[str]:
    """The terms of a text: stems of words, and for CJK each character and each adjacent pair."""
    terms = []
    for cjk, word in RUNS.findall(unicodedata.normalize("NFKC", text).lower()):
        if cjk:
            terms += [*cjk, *(cjk[i : i + 2] for i in range(len(cjk) - 1))]
        elif word not in STOP_WORDS:
            terms.append(stem(word))
    return terms
