"""How a narrow question is put to a model, and how its reply is checked."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from minilletta.core.errors import ModelError
from minilletta.core.messages import Message, Reply, Request
from minilletta.core.words import normal

Ask = Callable[[Request], Reply]

REPLY_TOKENS = 1_000  # enough for a model that thinks first, and an end for one that loops


class Unusable(ModelError):
    """A reply that is not one of the choices."""


def read_answer(text: str, fields: Sequence[str], choices: Sequence[str]) -> list[str] | None:
    """The value of each field in a reply, the last being one of `choices`; or else None."""
    try:  # a server that ignores the schema may put words or a code fence around the JSON
        reply = json.loads(text[text.index("{") : text.rindex("}") + 1])
        *topics, given = (normal(reply[field]) for field in fields)
        return [*topics, {normal(choice): choice for choice in choices}[given]]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None


@dataclass(frozen=True)
class Question:
    task: str
    fields: tuple[str, ...]  # the last one holds the choice
    examples: dict[str, tuple[str, ...]]

    @property
    def choices(self) -> list[str]:
        return list(dict.fromkeys(values[-1] for values in self.examples.values()))

    def answer(self, ask: Ask, case: str, choices: list[str] | None = None) -> list[str]:
        """The value of each field. By default the choices are those that the examples make."""
        choices = choices or self.choices
        listed = json.dumps(choices, ensure_ascii=False)  # for a server that ignores the schema
        for text in (case, f'{case}\n\n"{self.fields[-1]}" must be one of {listed}.'):
            if values := read_answer(ask(self.request(text, choices)).text, self.fields, choices):
                return values
        raise Unusable("The model did not answer in the form that was asked for.")

    def request(self, case: str, choices: list[str]) -> Request:
        messages = []
        for example, values in self.examples.items():  # they never change, so a server caches them
            answer = json.dumps(dict(zip(self.fields, values, strict=True)), ensure_ascii=False)
            messages += [Message(role="user", content=example)]
            messages += [Message(role="assistant", content=answer)]
        messages.append(Message(role="user", content=case))
        properties: dict[str, object] = {field: {"type": "string"} for field in self.fields}
        properties[self.fields[-1]] = {"type": "string", "enum": choices}
        schema: dict[str, object] = {"type": "object", "properties": properties}
        schema |= {"required": list(self.fields), "additionalProperties": False}
        system = f"{self.task} Reply in JSON."
        return Request(system, messages, schema=schema, max_tokens=REPLY_TOKENS)
