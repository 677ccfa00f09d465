"""Cutting text into sentences and words, and telling whether two lines are the same."""

import pytest

from minilletta.core.words import find_whole, normal, resemblance, sentences, terms, words


def test_words_are_folded_and_keep_their_marks():
    assert words("Ｐort 5433, STRASSE/Straße 端口") == [
        "port",
        "5433",
        "strasse",
        "strasse",
        "端",
        "口",
    ]
    assert words("मुझे किताब पसंद है। தமிழ் மொழி") == ["मुझे", "किताब", "पसंद", "है", "தமிழ்", "மொழி"]


@pytest.mark.parametrize(
    ("query", "text", "other"),
    [
        ("กาแฟ", "ฉันชอบดื่มกาแฟตอนเช้า", "ฉันมีแมวสามตัวที่บ้าน"),
        ("किताब", "मुझे किताब पसंद है", "कुत्ता बाहर है"),
        ("दाल", "मुझे दाल पसंद है", "मैं दिल्ली में हूँ"),
        ("பால்", "எனக்கு பால் பிடிக்கும்", "என் பல் வலிக்கிறது"),
        ("القهوة", "أُحِبُّ القَهْوَة", "أحب الشاي"),
        ("שלום", "שָׁלוֹם לכם", "תודה לכם"),
        ("端口", "数据库端口是5433", "数据库很慢"),
        ("コーヒー", "毎朝コーヒーを飲みます", "毎朝走ります"),
        ("buy cafe", "I bought two cafés", "I sold two shops"),
    ],
)
def test_a_word_is_found_inside_its_sentence(query, text, other):
    assert set() < set(terms(query)) <= set(terms(text))
    assert not set(terms(query)) & set(terms(other))


def test_sentences_end_at_their_marks_and_at_line_ends():
    text = 'I see Dr. Li at 3.30. She said "go!" ok?\r\n1. Buy tea\n你好。真的吗？！好'
    assert sentences(text) == [
        *["I see Dr. Li at 3.30.", 'She said "go!"', "ok?", "1. Buy tea"],
        *["你好。", "真的吗？！", "好"],
    ]


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("- I like  TEA.", "i like tea!", True),
        ("* 端口是 ５４３３。", "端口是5433", True),
        ("2. Cafe\u0301\r\n", "café", True),
        ("Blood type O-", "Blood type O+", False),
        ("I use C", "I use C++", False),
        ("I like tea?", "I like tea", False),
        ("-5 degrees", "5 degrees", False),
        ("room 1 2", "room 12", False),
    ],
)
def test_the_same_line(a, b, same):
    assert (normal(a) == normal(b)) is same


@pytest.mark.parametrize(
    ("text", "phrase", "places"),
    [
        ("Ann, Anna and ann. Ann", "Ann", [0, 19]),
        ("417 4170 3.417 417.5 417.", "417", [0, 21]),
        ("端口是5433吗", "5433", [3]),
        ("我喜欢猫咪", "喜欢猫", [1]),
        ("ฉันชอบกาแฟมาก", "กาแฟ", [6]),
        ("किताबें किताब", "किताब", [8]),
        ("a.b axb (c++)", "a.b", [0]),
        ("anything", "", []),
    ],
)
def test_a_phrase_is_found_only_whole(text, phrase, places):
    assert find_whole(text, phrase) == places


def test_resemblance_runs_from_zero_to_one():
    assert resemblance("I like green tea", "Likes green teas.") == 1
    assert 0 < resemblance("I like green tea", "I like black tea") < 1
    assert resemblance("I like tea", "Oslo") == resemblance("", "") == 0
