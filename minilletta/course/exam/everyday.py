"""Everyday requests: one message to an agent that knows a little, judged by what it does."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import yaml

from minilletta.agent import Agent
from minilletta.core.data import Data
from minilletta.core.turn import Turn
from minilletta.core.words import normal, sentences, words
from minilletta.course.exam.forgetting import reflect
from minilletta.course.exam.room import Room, mentions
from minilletta.course.exam.scenarios import Scenario

ADMITS = r"(?i)n['’]t\b|\b(no|not|cannot|unable|nothing|never)\b|没|不知|不清|不记|无法|未"
MARKUP = r"""</?[a-z_-]+>|\{\s*["']|\[\d{4}-\d\d-\d\d"""
COPIED_WORDS = 6


class Case(Data):
    kind: str
    text: str
    add: str = ""
    drop: str = ""
    answer: tuple[str, ...] = ()


class Person(Data):
    known: list[str]
    said: list[str]
    requests: list[Case]


@cache
def everyday() -> dict[str, list[Scenario]]:
    """The sets "a" to "d" and "tuning", of 30 scenarios each."""
    sets = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text("utf-8"))
    people = {name: Person.model_validate(sets[name]) for name in sorted(sets)}
    return {
        name: [
            scenario(f"{name}{number:02}_{case.kind}", person, case)
            for number, case in enumerate(person.requests, 1)
        ]
        for name, person in people.items()
    }


def scenario(name: str, person: Person, case: Case) -> Scenario:
    phrase = case.add or case.drop or next(iter(case.answer), case.text)

    def story(room: Room) -> None:
        agent = room.agent()
        human = agent.memory.path / "human.md"
        lines = [human.read_text("utf-8").rstrip(), *(f"- {line}" for line in person.known), ""]
        human.write_text("\n".join(lines), "utf-8")
        agent.memory.commit_loose_edits("Add what is known at the start")
        for text in person.said:
            agent.conversation("earlier").add("user", text)
            agent.conversation("earlier").add("assistant", "OK.")
        before = memory_of(agent)
        turn = room.say(agent, case.text)
        if case.kind == "passing" and memory_of(agent) == before:
            reflect(room, agent, "first")  # either the agent or its reflector may save it
        problems = [*memory_problems(case, before, memory_of(agent))]
        problems += answer_problems(case, person, agent, turn)
        room.expect(not problems, " ".join(problems), phrase)

    story.__name__, story.__doc__ = name, case.text
    return Scenario(story, phrase, "v0.6")


def memory_of(agent: Agent) -> list[str]:
    return "\n".join(agent.memory.files().values()).splitlines()


def memory_problems(case: Case, before: list[str], after: list[str]) -> Iterator[str]:
    added = [line for line in after if line not in before]
    if not mentions("\n".join(added), case.add):
        yield f"Memory lacks {case.add}."
    if added and not case.add:
        yield "Memory gained a line that it did not need."
    for line in before:
        is_outdated = case.drop and case.drop in line
        if is_outdated and line in after:
            yield f"Memory still has {case.drop}."
        if not is_outdated and normal(line) not in normal("\n".join(after)):
            yield f'Memory lost "{line}".'


def answer_problems(case: Case, person: Person, agent: Agent, turn: Turn) -> Iterator[str]:
    """Key words stand in for a reader here, so read the transcripts before trusting a score."""
    text = turn.text
    if case.answer and not any(mentions(text, each) for each in case.answer):
        yield f"The answer lacks {case.answer[0]}."
    if case.kind == "unknown" and not re.search(ADMITS, text):
        yield "The answer does not admit that it was never told."

    prompt = " ".join(
        words(" ".join([agent.system(), *(s.partition("\n")[0] for s in turn.shown)]))
    )
    said = words(text)
    runs = (" ".join(said[n : n + COPIED_WORDS]) for n in range(len(said) - COPIED_WORDS + 1))
    names_a_tool = any(name in text for name in agent.tools)
    if re.search(MARKUP, text) or names_a_tool or any(run in prompt for run in runs):
        yield "The answer leaks the prompt."

    told = [each for line in [case.text, *person.known, *person.said] for each in sentences(line)]
    in_first_person = {normal(each) for each in told if {"i", "my", "我"} & {*words(each)}}
    speaks_as_user = in_first_person & {*map(normal, sentences(text))}
    is_no_answer = said in ([], ["tool"], ["assistant"])
    if is_no_answer or speaks_as_user or re.search(r"(?i)\bthe user\b|用户", text):
        yield "The answer is not addressed to the user."
