"""Whether two sentences state one fact, judged by the terms that they share."""

import re
from functools import lru_cache

CLAUSE = re.compile(r"\S.*?(?:[.!?,;](?=\s)|[。！？，；]|(?= and | but )|$)", re.MULTILINE)
TERM = r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+"
# A model that turns a sentence into a line of memory adds and drops these words freely.
FRAMING = frozenset(
    """a an the i m my me we our you your he his she her they their s user am is are was be do does
    has have to of in on at for with and that it also now please remember always usually prefer
    prefers like likes love loves enjoy enjoys
    我 你 他 她 们 的 了 是 在 用 户 总 都 喜 欢 请 记""".split()  # noqa: SIM905
)


@lru_cache(maxsize=10_000)
def gist(text: str) -> frozenset[str]:
    """The terms that carry a fact: "I always drink tea" and "The user drinks tea" have the same."""
    words = set(re.findall(TERM, text.casefold())) - FRAMING
    return frozenset(re.sub(r"(?<=[a-z]{3})(ing|ed|es|s|e)$", "", word) for word in words)


def says(text: str, *facts: str) -> bool:
    """Whether `text` holds one of `facts`, or most of it and nothing else. A rival does neither."""
    said = gist(text)
    return any(
        fact <= said or (said < fact and len(said) > len(fact) / 2)
        for fact in filter(None, map(gist, facts))
    )
