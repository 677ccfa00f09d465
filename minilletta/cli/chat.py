"""Talking to an agent."""

import sys
import threading
from contextlib import suppress
from typing import Annotated

import typer

from minilletta.agent import DEFAULT_AGENT, DEFAULT_CONVERSATION, Agent
from minilletta.cli.common import AgentId, ConversationId, say
from minilletta.core.errors import MinillettaError
from minilletta.core.events import Event
from minilletta.core.host import load_record
from minilletta.core.names import folder_for
from minilletta.layers.reflection import Reflection
from minilletta.settings import Settings
from minilletta.versions import LATEST

commands = typer.Typer()

TRACE_CHARACTERS = 300


class Printer:
    """Streams the model's words, and gives every other event a marked line of its own."""

    def __init__(self) -> None:
        self.mid_line = False

    def __call__(self, event: Event) -> None:
        if event.kind == "text":
            say(event.text, nl=False)
            self.mid_line = True
        elif event.kind == "warning":
            self.end_line()
            say(f"  {event.mark} {event.text}", err=True, colour="yellow")
        elif event.mark:
            self.end_line()
            text = " ".join(event.text.split())
            brief = text[:TRACE_CHARACTERS] + ("…" if len(text) > TRACE_CHARACTERS else "")
            say(f"  {event.mark} {brief}", colour="red" if event.mark == "✗" else "cyan")

    def end_line(self) -> None:
        if self.mid_line:
            say()
        self.mid_line = False


@commands.command()
def chat(
    prompt: Annotated[
        str | None, typer.Option("--prompt", "-p", help="Say this, print the answer and stop.")
    ] = None,
    agent_id: AgentId = DEFAULT_AGENT,
    conversation: ConversationId = DEFAULT_CONVERSATION,
    version: Annotated[str, typer.Option(help="Use only the layers of this version.")] = LATEST,
) -> None:
    """Talk to an agent, creating it if need be.

    Marks: ⚙ tool call, ✓ result, ✗ error, ↻ memory update, ⇣ compaction, ☾ reflection. The model
    is an offline mock unless you set MINI_LETTA_PROVIDER=openai and MINI_LETTA_MODEL.
    """
    settings = Settings.from_environment()
    # Checked first, so that a bad conversation id does not leave a new agent behind.
    agent_folder = folder_for(settings.home.expanduser() / "agents", agent_id, "an agent")
    folder_for(agent_folder / "conversations", conversation, "a conversation")
    agent = Agent(agent_id=agent_id, version=version, settings=settings)
    if prompt is None:
        _repl(agent, conversation)
        if any(thread.name == "reflection" for thread in threading.enumerate()):
            say("Waiting for a reflection to finish. Ctrl-C leaves it for next time.", err=True)
    else:
        _take_turn(agent, prompt, conversation)


def _take_turn(agent: Agent, text: str, conversation: str) -> None:
    printer = Printer()
    try:
        if not agent.chat(text, conversation, on_event=printer).text:
            say("  ! The model answered with nothing.", err=True, colour="yellow")
    finally:
        printer.end_line()


def _repl(agent: Agent, conversation: str) -> None:
    with suppress(ImportError):
        import readline  # noqa: F401  (importing it gives input() line editing and history)
    if reflection := agent.host.find(Reflection):
        reflection.in_background = True
    is_typed = sys.stdin.isatty()
    if is_typed:
        say(f"{agent.id} / {conversation}, on {agent.host.model.name}. /exit or Ctrl-D leaves.")
    while True:
        try:
            text = input("> " if is_typed else "").removeprefix("\ufeff").strip()
        except (EOFError, KeyboardInterrupt):
            return
        if text in ("/exit", "/quit"):
            return
        try:
            if text:
                _take_turn(agent, text, conversation)
        except KeyboardInterrupt:
            say("Interrupted.", err=True)
        except MinillettaError as error:
            if not is_typed:
                raise
            say(f"Error: {error}", err=True)


@commands.command()
def agents() -> None:
    """List the agents in MINI_LETTA_HOME (by default ~/.mini-letta)."""
    home = Settings.from_environment().home.expanduser()
    folders = sorted(path.parent for path in home.glob("agents/*/agent.json"))
    for folder in folders:
        try:
            record = load_record(folder)
        except MinillettaError as error:
            say(f"{folder.name}  cannot be opened: {error}")
        else:
            count = len(list(folder.glob("conversations/*/messages.jsonl")))
            created = record.created_at[:10] if record else ""
            say(f"{folder.name}  created {created}, {count} conversation{'s' * (count != 1)}")
    if not folders:
        say(f"There are no agents in {home} yet. `minilletta chat` creates one.")
