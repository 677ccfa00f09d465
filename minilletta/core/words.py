"""The one place where text is cut into sentences and words, and where two lines are compared."""

import re
import unicodedata
from functools import cache, lru_cache
from itertools import pairwise

import regex

# Chinese, Japanese, and Thai with its relatives (lb=SA) put no space between words. Korean puts
# none between a word and its endings.
UNSPACED = r"[[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{lb=SA}]--[\p{M}\p{Nd}]]"
SPACED = rf"[[\p{{L}}\p{{N}}]--{UNSPACED}]"
LATIN = r"[\p{Latin}\d]"
OTHER = f"[{SPACED}--{LATIN}]"
# A run of characters with no spaces, or a word. \p{M} is an accent or a vowel sign.
RUN = rf"((?:{UNSPACED}\p{{M}}*)+)|({LATIN}[{LATIN}\p{{M}}]*|{OTHER}[{OTHER}\p{{M}}]*)"
FULL_STOP = r"(?<!\b(?:Dr|Mrs?|Ms|Prof|St|vs|e\.g|i\.e)|^ *\d{1,2})\."
SENTENCE_END = rf"""(?:{FULL_STOP}|[!?؟।])["'”’)]*(?=\s)|[。！？]+[”’」）]*"""
INSIDE_A_WORD = rf"(?<={SPACED}\p{{M}}*){SPACED}|\p{{M}}|(?<=\d)[.,]\d|(?<=\d[.,])\d"
AT_AN_APOSTROPHE = rf"(?<={LATIN})['’](?!s\b){LATIN}|(?<={LATIN}['’]){LATIN}"  # can't, not Ann's
ASKING_WORDS = "什么时候|为什么|什么|怎么|如何|哪些|哪里|多少|请问|告诉我"
# Greetings, and the words of asking someone to remember. They do not say what a message is about.
SMALL_TALK = """
    hi hello hey good morning afternoon evening night bye goodbye thanks ok okay yes no sure great
    nice cool sorry help today remember remind recall know say mention earlier
    你好 您好 嗨 早上好 晚上好 晚安 再见 谢谢 好的 今天 还记得 记住 之前 说过
"""
COMMON_WORDS = """
    a about again all also am an and any are as at be been but by can could d did do does for from
    had has have he her him his how i if in into is it its just ll m many me much my of on or our
    please re really s she should so some t tell than that the their them then there they this to
    ve very was we were what when where which who why with would you your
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


@cache
def _compiled(pattern: str) -> "regex.Pattern[str]":
    return regex.compile(pattern, regex.VERSION1 | regex.MULTILINE)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def sentences(text: str) -> list[str]:
    """The sentences as they were written. The end of a line also ends one."""
    return [each.rstrip() for each in _compiled(rf"\S.*?(?:{SENTENCE_END}|$)").findall(text)]


def is_question(sentence: str) -> bool:
    """Whether it has a question mark or, as people often type it, no mark and an asking word."""
    asking = rf"(?:^(?:whats?|which|who|when|where|why|how)\b|{ASKING_WORDS}).*"
    # With a second clause, these may state a fact too: "Did you know that I moved".
    request = r"(?:(?:do|did|can|could) you|tell me|remind me of) .*|.*(?:[吗嗎啥]|是几)"
    pattern = rf"[?؟]$|(?:{asking}|^(?!.*(?:,| that ))(?:{request}))(?<![.!。])$"
    return bool(_compiled(pattern).search(_folded(sentence)))


def words(text: str) -> list[str]:
    """The words, in lower case. In a script without spaces, each character counts as one."""
    runs = _compiled(RUN).findall(_folded(text))
    return [each for run, word in runs for each in _compiled(r".\p{M}*").findall(run) or [word]]


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    """A word without its accents and its English ending, so that "cafés" meets "cafe"."""
    import snowballstemmer

    word = _compiled("[\u0591-\u05c7\u064b-\u0652]").sub("", word)  # Hebrew and Arabic vowels
    if not word.isalpha():
        return word
    word = _compiled("[\u0300-\u036f]").sub("", unicodedata.normalize("NFD", word))
    return str(snowballstemmer.stemmer("english").stemWord(BASE_FORMS.get(word, word)))


def terms(text: str) -> list[str]:
    """What a search matches: stems or, where there are no spaces, characters and their pairs."""
    found: list[str] = []
    for run, word in _compiled(RUN).findall(_compiled(ASKING_WORDS).sub(" ", _folded(text))):
        if run:
            characters = _compiled(r".\p{M}*").findall(run)
            # A Chinese character can be a word, but one Thai letter is in nearly every sentence.
            if len(characters) == 1 or not _compiled(r"\p{lb=SA}").match(run):
                found += [each for each in characters if each not in STOP_WORDS]
            found += [first + second for first, second in pairwise(characters)]
        elif word not in STOP_WORDS:
            found.append(stem(word))
    return found


def normal(line: str) -> str:
    """Two lines are the same line if, and only if, this is equal."""
    line = " ".join(_folded(line).split())
    line = _compiled(r"^(?:[-*+•]|\d{1,2}[.)]) ").sub("", line).rstrip(".!。 ")
    return str(_compiled(f"(?<={UNSPACED}) | (?={UNSPACED})").sub("", line))


def find_whole(text: str, phrase: str) -> list[int]:
    """Each place where `phrase` stands exactly, and not inside a longer word or number."""
    found = re.finditer(f"(?={re.escape(phrase)})", text) if phrase else []
    cuts_a_word = _compiled(f"{INSIDE_A_WORD}|{AT_AN_APOSTROPHE}").match
    places = (match.start() for match in found)
    return [n for n in places if not (cuts_a_word(text, n) or cuts_a_word(text, n + len(phrase)))]


def may_split_a_word(text: str, phrase: str) -> bool:
    """Whether `phrase` is one character among others with no spaces, as 茶 is in 茶叶蛋."""
    one = regex.escape(phrase)
    pattern = f"(?V1)(?={UNSPACED})(?:(?<={UNSPACED}){one}|{one}{UNSPACED})"
    return len(phrase) == 1 and bool(regex.search(pattern, text))


def resemblance(a: str, b: str) -> float:
    """The share of their terms that two texts have in common. It may suggest, and never decide."""
    ours, theirs = set(terms(a) or words(a)), set(terms(b) or words(b))
    return 2 * len(ours & theirs) / max(1, len(ours) + len(theirs))
