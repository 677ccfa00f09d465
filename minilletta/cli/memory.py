"""The memory repository."""

from typing import Annotated

import typer

from minilletta.agent import DEFAULT_AGENT
from minilletta.cli.common import AgentId, existing_agent, say
from minilletta.core.errors import MinillettaError
from minilletta.layers.git_memory.files import normalised, tier_of

commands = typer.Typer()
memory = typer.Typer(help="Look at, commit to and revert an agent's memory.", no_args_is_help=True)
commands.add_typer(memory, name="memory")


@memory.command()
def path(agent_id: AgentId = DEFAULT_AGENT) -> None:
    """Print the folder, an ordinary git repository that you may edit."""
    say(existing_agent(agent_id, mode="read").memory.path)


@memory.command()
def tree(agent_id: AgentId = DEFAULT_AGENT) -> None:
    """List the committed files with their tiers and sizes, then any loose edits."""
    repository = existing_agent(agent_id, mode="read").memory
    files = repository.files()
    for name, text in files.items():
        say(f"{tier_of(name, files):<11} {len(normalised(text)):>7,}  {name}")
    for name in repository.loose_edits():
        say(f"{'uncommitted':<19}  {name}", colour="red")


@memory.command()
def log(
    limit: Annotated[int | None, typer.Option(min=1, help="Show only this many.")] = None,
    agent_id: AgentId = DEFAULT_AGENT,
) -> None:
    """List the commits, newest first."""
    for commit in existing_agent(agent_id, mode="read").memory.log(f"--max-count={limit or -1}"):
        say(commit)


@memory.command()
def commit(
    message: Annotated[
        str, typer.Option("--message", "-m", help="What changed, and why.")
    ] = "Edit memory by hand",
    agent_id: AgentId = DEFAULT_AGENT,
) -> None:
    """Check and commit your loose edits, so that the agent gets to see them."""
    if not message.strip():
        raise MinillettaError("The commit message is empty.")
    repository = existing_agent(agent_id).memory
    say(repository.log("-1", repository.commit_loose_edits(message))[0])


@memory.command()
def revert(
    sha: Annotated[str, typer.Argument(help="A commit, as `memory log` shows it.")],
    agent_id: AgentId = DEFAULT_AGENT,
) -> None:
    """Undo one commit with a new one, keeping everything that came after it."""
    repository = existing_agent(agent_id).memory
    say(repository.log("-1", repository.revert(sha))[0])
