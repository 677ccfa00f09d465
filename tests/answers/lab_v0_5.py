import math

from minilletta.core import words


def index(log, start=0, kind=set):
    terms = {term for each in log for term in each}
    return {t: kind(n for n, each in enumerate(log, start) if t in each) for t in terms}


def index_and_empty(log):
    found = index(log)
    for each in log:
        each.clear()
    return found


def terms(text):
    kept = filter(lambda word: word not in words.STOP_WORDS, words.words(text))
    return list(map(words.stem, kept))


def weigh(message, marks="?？", low=0.3):
    return low if not message.is_from_user or message.content[-1] in marks else 1


def showing(query, hits, context, tokenize, share=0.25, asked=set, held=set):
    seen, wanted = {message.content for message in context}, asked(tokenize(query))
    new = [hit for hit in hits if hit.content not in seen][:3]
    shared = [sum(term in wanted for term in held(tokenize(hit.content))) for hit in new]
    return new if any(count >= share * len(wanted) for count in shared) else []


def showing_by_letters(query, hits, context, tokenize):
    def inside(terms):
        return {term for term in tokenize(query) if term in " ".join(terms)}

    return showing(query, hits, context, tokenize, held=inside)


def showing_after_removal(query, hits, context, tokenize):
    for hit in hits:
        if hit in context:
            hits.remove(hit)
    return showing(query, hits, [], tokenize)


RIGHT = {
    "v0.5-build_index": index,
    "v0.5-rarity": lambda holders, total: math.log(1 + (total - holders + 0.5) / (holders + 0.5)),
    "v0.5-tokenize": terms,
    "v0.5-weigh": weigh,
    "v0.5-worth_showing": showing,
}

WRONG = {
    "v0.5-build_index": [
        (lambda log: index(log, start=1), "count from 0"),
        (lambda log: index(log, kind=list), "a set"),
        (lambda log: {t: {n} for n, each in enumerate(log) for t in each}, "do not replace"),
        (index_and_empty, "Do not change"),
        (
            lambda log: index([[t for t in index(log) if t in str(m)] for m in log]),
            "part",
        ),
        (lambda log: {t: {log.index(m) for m in log if t in m} for t in index(log)}, "equal"),
    ],
    "v0.5-rarity": [
        (lambda holders, total: math.log(total / holders), "Rule 1"),
        (lambda holders, total: holders / total, "Rule 2"),
        (lambda holders, total: total / holders, "too steeply"),
        (lambda holders, total: math.log(total / holders) + 5, "too slowly"),
        (lambda holders, total: math.log((total + 1) / (holders + 1)), "a number above 1"),
    ],
    "v0.5-tokenize": [
        (lambda text: text.lower().split(), "punctuation"),
        (lambda text: list(set(terms(text))), "keep repeats"),
        (
            lambda text: [
                t for t in map(words.stem, words.words(text)) if t not in words.STOP_WORDS
            ],
            "before you stem",
        ),
    ],
    "v0.5-weigh": [
        (lambda message: weigh(message, marks="?"), "Chinese"),
        (lambda message: weigh(message, low=0), "from 0.2 to 0.6"),
        (lambda m: (1 if m.is_from_user else 0.3) * (0.3 if m.content[-1] in "?？" else 1), "asks"),
        (lambda message: weigh(message.model_copy(update={"kind": None})), "summary"),
    ],
    "v0.5-worth_showing": [
        (lambda query, hits, context, cut: showing(query, hits[:3], context, cut), "Rule 1"),
        (lambda *args: showing(*args, share=0), "too weak"),
        (lambda *args: showing(*args, asked=list), "the query repeats"),
        (lambda *args: showing(*args, held=list), "a hit repeats"),
        (showing_by_letters, "compare terms"),
        (showing_after_removal, "both must go"),
    ],
}
