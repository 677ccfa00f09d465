"""Searching everything that an agent has logged."""

from typing import Annotated, Any

import typer

from minilletta.agent import DEFAULT_AGENT
from minilletta.cli.common import AgentId, AsJson, existing_agent, say, say_json
from minilletta.layers.guardrails import Guardrails
from minilletta.layers.recall import Recall
from minilletta.palace.concealing import concealed
from minilletta.store.search.hits import Hit, passage, span_of

commands = typer.Typer()


@commands.command()
def search(
    words: Annotated[list[str], typer.Argument(help="What to look for, in English or Chinese.")],
    limit: Annotated[int, typer.Option(min=1, help="The most hits to show.")] = 10,
    since: Annotated[str, typer.Option(help="The first day to search, as YYYY-MM-DD.")] = "",
    until: Annotated[str, typer.Option(help="The last day to search.")] = "",
    as_json: AsJson = False,
    agent_id: AgentId = DEFAULT_AGENT,
) -> None:
    """Find past messages in all conversations, best first.

    It also finds messages that compaction has removed from the context. A hit marked "near a
    match" has none of the words, but is next to a message that has them. A hit marked "by meaning"
    was found by its embedding alone, which needs MINI_LETTA_EMBEDDING_MODEL.
    """
    query = " ".join(words)
    agent = existing_agent(agent_id, mode="read")
    recall = agent.layer(Recall)
    recall.database.may_save = True  # or every command would index the logs afresh
    if guardrails := agent.find(Guardrails):
        guardrails.known.may_save = True  # and search them all for credentials
    hits = recall.search(query, limit, span_of(since, until, agent.clock))
    for hit in hits:  # before a passage can cut a credential in two
        hit.message = hit.message.model_copy(update={"content": agent.conceal(hit.message.content)})
    if as_json:
        say_json(concealed(list(map(_described, hits)), agent.conceal))
        return
    for hit in hits:
        text = passage(hit.message.content, query, recall.tokenize, 320)
        line = f"{hit.score:5.2f}  {hit.label(agent.clock)} {text}"
        if hit.terms:
            say(line)
        else:
            reason = "near a match" if hit.borrowed else "by meaning"
            say(f"{line}  ({reason})", colour="bright_black")
    if not hits:
        say("No message matches.")


def _described(hit: Hit) -> dict[str, Any]:
    message = hit.message.model_dump(by_alias=True, exclude_none=True)
    return {"score": hit.score, "conversation": hit.conversation, "message": message}
