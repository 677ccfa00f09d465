"""The writer for a model that is poor with tools: it only answers narrow questions.

What is saved is the user's own sentence, with its date, so nothing that the model makes up can
reach memory. A line is dropped only if the user speaks of a change or of forgetting, the model
picks that line, and it confirms the pick when asked again.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from minilletta.core.errors import ToolError
from minilletta.core.messages import Message
from minilletta.core.text import count, shortened
from minilletta.core.words import find_whole, normal, resemblance, sentences, terms, words
from minilletta.layers.asking import Ask, Unusable
from minilletta.layers.questions import (
    ABOUT,
    CHANGE,
    CHANGED,
    FACT,
    FORGET,
    KIND,
    MEANT,
    NEWS,
    NONE,
    OUTDATED,
    RULE,
    SPEAKER,
    TOPIC,
)
from minilletta.store.known_secrets import REDACTED
from minilletta.store.memory.editor import Editor
from minilletta.store.memory.files import split
from minilletta.store.records import first_blocks

LABELS = {FACT: "human", RULE: "persona"}
HIDDEN = (REDACTED, "[removed]")
MOST_SENTENCES = 40  # each costs a call of the model
LONGEST_SENTENCE = 400
NOTES_AT_ONCE, MOST_NOTES = 15, 60


class Note(NamedTuple):
    label: str
    line: str

    @property
    def text(self) -> str:
        """The line without its bullet, and without the quotes and date that we gave it."""
        dated = re.fullmatch(r'- "(.*)" \([\d-]+\)', self.line)
        return dated[1] if dated else self.line.strip().removeprefix("- ")


def take_notes(message: Message, editor: Editor, ask: Ask, day: str) -> list[str]:
    """Edit memory as one message of the user's calls for, and say what was done."""
    found, half, done = own_sentences(message.content), MOST_SENTENCES // 2, []
    short = [each for each in found if len(each) <= LONGEST_SENTENCE]
    for whole in (read := short[:half] + short[half:][-half:]):
        try:
            kind, sentence = labelled(whole, ask)
            if kind not in (FACT, RULE, FORGET) or is_pasted(sentence, message.content, ask):
                continue
            if kind == FORGET:
                done += remove(sentence, editor, ask)
            else:
                note = Note(LABELS[kind], f'- "{sentence}" ({day})')
                done += save(note, message.content, editor, ask)
        except (ToolError, Unusable) as error:  # one sentence must not hold up all later ones
            if isinstance(error, Unusable):  # if even an example fails, stop and read this again
                KIND.answer(ask, next(iter(KIND.examples)))
            done.append(f'No note on "{whole}": {error}')
    if REDACTED in message.content:  # the model may have told the user that it was saved
        done.append("Took no note on a sentence that holds a credential.")
    if unread := len(found) - len(read):
        done.append(f"Too long: took no notes on {count(unread, 'sentence')}.")
    return done


def own_sentences(text: str) -> list[str]:
    """The sentences outside code and block quotes."""
    found: list[str] = []
    for line in re.sub(r"(?ms)```.*?(?:```|\Z)|^ *>[^\n]*", "", text).splitlines():
        for place, sentence in enumerate(sentences(line.strip().removeprefix("- "))):
            if any(mark in sentence for mark in HIDDEN):
                found.append("")
            elif place and len(sentence.split()) <= 2 and len(words(sentence)) <= 3:
                found[-1] = found[-1] and f"{found[-1]} {sentence}"  # it means nothing alone
            else:
                found.append(sentence)
    return list(filter(words, found))


def labelled(sentence: str, ask: Ask) -> tuple[str, str]:
    """A sentence's kind, and the words to act on: a question may open with a fact."""
    _, kind = KIND.answer(ask, f'"{sentence}"')
    opening = re.fullmatch(r"(.+)(?:, |，).+[?？]", sentence)
    if kind not in (RULE, FORGET) and opening and KIND.answer(ask, f'"{opening[1]}"')[1] == FACT:
        return FACT, opening[1]
    return kind, sentence


def is_pasted(sentence: str, text: str, ask: Ask) -> bool:
    """Only a line break, a colon or a quotation mark can bring in someone else's words."""
    if "\n" not in text.strip() and not set(text.partition(sentence)[0]) & set(':："“「'):
        return False
    case = f"Message: {shortened(text, 2 * LONGEST_SENTENCE)}\nSentence: {sentence}"
    return SPEAKER.answer(ask, case) != ["the user"]


def save(new: Note, said: str, editor: Editor, ask: Ask) -> list[str]:
    notes = notes_in(editor, new.label)
    if any(normal(note.text) == normal(new.text) for note in notes):
        return []
    with suppress(Unusable):  # in doubt, add
        # Shown a son and a daughter side by side, a small model may let one replace the other.
        context = said if len(said) <= LONGEST_SENTENCE else new.text
        is_a_change = bool(notes) and NEWS.answer(ask, f'"{context}"') == [CHANGED]
        for old in on_the_topic(new.text, notes, ask) if is_a_change else ():
            topic, new_topic, verdict = CHANGE.answer(ask, f"Old: {old.text}\nNew: {new.text}")
            if topic == new_topic and verdict == OUTDATED and agree_apart(old, new.text, ask):
                rewrite(editor, old, new, f"correct to {new.text}")
                return [f'Replaced "{old.text}" with "{new.text}"']
    rewrite(editor, None, new, f"add {new.text}")
    return [f'Saved "{new.text}"']


def remove(sentence: str, editor: Editor, ask: Ask) -> list[str]:
    done, doubt = [], "no line of memory matches"
    for old in on_the_topic(sentence, notes_in(editor, *LABELS.values()), ask):
        if is_meant(old, sentence, ask):
            rewrite(editor, old, None, "remove a line")
            done.append(f'Removed "{old.text}"')
        else:
            doubt = f'not sure that you mean "{old.text}"'
    return done or [f"Removed nothing: {doubt}. You can use `minilletta memory remove`."]


def is_meant(old: Note, request: str, ask: Ask) -> bool:
    topic, unwanted, verdict = MEANT.answer(ask, f"Note: {old.text}\nUser: {request}")
    is_same = topic == unwanted or bool(find_whole(normal(old.text), unwanted))
    return verdict == "yes" and is_same and agree_apart(old, request, ask)


def agree_apart(old: Note, sentence: str, ask: Ask) -> bool:
    """Shown two texts, a small model may copy one's topic to the other. So it names each alone."""
    *said, named = ABOUT.answer(ask, f'"{sentence}"')
    *noted, _ = ABOUT.answer(ask, f'"{old.text}"')
    shared = set(terms(" ".join(said))) & set(terms(" ".join([*noted, old.text])))
    return named == "yes" and bool(shared)


def on_the_topic(sentence: str, notes: list[Note], ask: Ask) -> Iterator[Note]:
    """The model's pick from each few notes, which need not share a word with `sentence`."""
    likely = sorted(notes, key=lambda note: resemblance(note.text, sentence))[::-1]
    for start in range(0, min(len(likely), MOST_NOTES), NOTES_AT_ONCE):
        shown = {n.text: n for n in notes if n in likely[start : start + NOTES_AT_ONCE]}
        case = "\n- ".join(["Old notes:", *shown]) + f"\nNew message: {sentence}"
        if (pick := TOPIC.answer(ask, case, [*shown, NONE])[-1]) in shown:
            yield shown[pick]


def notes_in(editor: Editor, *labels: str) -> list[Note]:
    files = editor.memory.files()
    bodies = {label: split(files.get(f"{label}.md", ""))[1] for label in labels}
    notes = [Note(label, line) for label in labels for line in bodies[label].split("\n")]
    given = [Note(block.label, block.value) for block in first_blocks()]  # no user said these
    notes = [note for note in notes if note not in given]
    return [n for n in notes if 0 < len(n.text) <= LONGEST_SENTENCE and not n.line.startswith("#")]


def rewrite(editor: Editor, old: Note | None, new: Note | None, summary: str) -> None:
    def edited(text: str) -> str:
        lines = [line for line in text.split("\n") if not old or line != old.line]
        return "\n".join([*lines, new.line if new else ""]).strip("\n")

    if note := old or new:
        editor.edit(note.label, edited, summary, bool(old and new))
