"""From text to the terms that a search compares."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

Tokenize = Callable[[str], list[str]]

CJK = "\u3040-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af"
LATIN = "a-z0-9à-öø-ɏ"
# Left uncompiled until a search needs it: ranges this wide would slow every start-up.
RUNS = rf"([{CJK}]+)|([{LATIN}]+|[^\W_{CJK}{LATIN}]+)"
ASKING_WORDS = "什么时候|为什么|什么|怎么|如何|哪些|哪里|多少"
COMMON_WORDS = """
    a about again all also am an and any are as at be been but by can could d did do does for from
    had has have he her him his how i if in into is it its just ll m many me much my of on or our
    re really s she should so some t than that the their them then there they this to ve very was
    we were what when where which who why with would you your
    的 了 吗 呢 吧 啊 是 在 和 有 个 些 这 那 哪 我 你 他 她 它 们
"""
STOP_WORDS = frozenset(COMMON_WORDS.split())
# People tell things as "I bought" and ask as "did I buy", and no ending connects the two.
IRREGULAR_WORDS = """
    become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought
    catch/caught choose/chose/chosen come/came draw/drew/drawn drink/drank drive/drove/driven
    eat/ate/eaten fall/fell feel/felt find/found fly/flew/flown forget/forgot/forgotten
    get/got/gotten give/gave/given go/went/gone grow/grew/grown hear/heard hold/held keep/kept
    know/knew/known lead/led lend/lent lose/lost make/made mean/meant meet/met pay/paid ride/rode
    run/ran say/said see/saw/seen sell/sold send/sent sing/sang/sung sit/sat sleep/slept
    speak/spoke/spoken spend/spent swim/swam take/took/taken teach/taught tell/told think/thought
    throw/threw wake/woke wear/wore write/wrote/written
    child/children foot/feet man/men person/people woman/women
"""
BASE_FORMS = {
    form: forms.partition("/")[0] for forms in IRREGULAR_WORDS.split() for form in forms.split("/")
}


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    """An English word without its ending, so that "ports" and "port" become one term."""
    import snowballstemmer

    return str(snowballstemmer.stemmer("english").stemWord(BASE_FORMS.get(word, word)))


def tokenize(text: str) -> list[str]:
    """The terms of a text: stems of words, and for CJK each character and each adjacent pair."""
    text = re.sub(ASKING_WORDS, " ", unicodedata.normalize("NFKC", text).lower())
    terms = []
    for run, word in re.findall(RUNS, text):
        if run:
            terms += [character for character in run if character not in STOP_WORDS]
            terms += [run[i : i + 2] for i in range(len(run) - 1)]
        elif word not in STOP_WORDS:
            terms.append(stem(word) if word.isalpha() else word)
    return terms
