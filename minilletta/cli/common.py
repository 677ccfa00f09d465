"""Options and output that the subcommands share."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperGroup

from minilletta.agent import Agent
from minilletta.core.errors import MinillettaError
from minilletta.core.text import CONTROL, spelt_out
from minilletta.settings import Settings
from minilletta.store.names import folder_for
from minilletta.store.records import agents_folder

AgentId = Annotated[str, typer.Option("--agent", "-a", help="The agent's id.")]
ConversationId = Annotated[str, typer.Option("--conversation", "-c", help="The conversation's id.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def say(
    text: object = "", *, err: bool = False, nl: bool = True, colour: str | None = None
) -> None:
    """Print text with its control characters spelt out, so that it cannot drive a terminal."""
    shown = spelt_out(str(text).replace("\r\n", "\n"), keep="\n\t")
    typer.secho(shown, err=err, nl=nl, fg=colour)


def say_json(value: object) -> None:
    lines = json.dumps(value, ensure_ascii=False, indent=2).split("\n")
    typer.echo("\n".join(CONTROL.sub(lambda each: f"\\u{ord(each[0]):04x}", x) for x in lines))


def ask(question: str, *, err: bool = False) -> str:
    say(f"{question} ", err=err, nl=False)
    return sys.stdin.readline().strip()


def agrees(question: str, *, err: bool = False) -> bool:
    return ask(f"{question} [y/N]", err=err).lower() in ("y", "yes")


class Program(TyperGroup):
    """It gives the commands on agents some options that are passed to no function.

    With `--home` and `--remote`, a printed command works in any terminal. A command that covers
    the whole agent ignores `-c`, so that a script can pass it to every command.
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        home, remote, conversation = _shared_options()
        waiting: list[Any] = [self]
        for command in waiting:
            waiting += getattr(command, "commands", {}).values()
            options = {name for each in command.params for name in each.opts}
            if "--agent" in options and "--conversation" not in options:
                command.params.append(conversation)
            if "--agent" in options or command.name in ("agents", "delete"):
                command.params.append(home)
            if command.name in ("sync", "forget"):
                command.params.append(remote)


def _shared_options() -> list[Any]:
    """Typer makes options only from a function's parameters."""
    model = typer.Typer(add_completion=False)
    ignored = typer.Option("", "--conversation", "-c", hidden=True, expose_value=False)

    @model.command()
    def command(
        home: str = _option_for("MINI_LETTA_HOME", "The folder that holds the agents."),
        remote: str = _option_for("MINI_LETTA_REMOTE_ROOT", "The folder or URL to sync with."),
        conversation: str = ignored,
    ) -> None: ...

    return typer.main.get_command(model).params


def _option_for(variable: str, help: str) -> Any:
    def use(value: str | None) -> None:
        if value:
            os.environ[variable] = value

    return typer.Option(None, metavar="PLACE", help=help, callback=use, expose_value=False)


def chosen_home() -> Path:
    return Settings.from_environment().home.expanduser()


def agent_folder(agent_id: str) -> Path:
    """Where an agent is, or would be."""
    return folder_for(agents_folder(chosen_home()), agent_id, "an agent")


def existing_agent(
    agent_id: str, conversation: str | None = None, mode: Literal["open", "read"] = "open"
) -> Agent:
    """An agent that must exist, as must `conversation`: a slip in an id should create nothing."""
    agent = Agent(agent_id=agent_id, mode=mode)
    if conversation is not None and not agent.conversation(conversation).log_path.exists():
        known = ", ".join(each.id for each in agent.conversations()) or "none yet"
        raise MinillettaError(
            f"Conversation {conversation!r} does not exist. Choose from: {known}."
        )
    return agent
