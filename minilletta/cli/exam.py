"""The memory exam."""

from collections.abc import Sequence
from typing import Annotated

import typer

from minilletta.cli.common import AsJson, say, say_json
from minilletta.core.errors import MinillettaError
from minilletta.settings import Settings
from minilletta.versions import LATEST, VERSIONS

MOST_REPEATS = 100

commands = typer.Typer()


@commands.command()
def exam(
    versions: Annotated[
        list[str] | None,
        typer.Option("--version", help=f"A version, or 'all'. May be repeated. Default: {LATEST}."),
    ] = None,
    names: Annotated[
        list[str] | None,
        typer.Option(
            "--scenario", help="One scenario, or a group: everyday, forgetting. May be repeated."
        ),
    ] = None,
    repeats: Annotated[
        int, typer.Option(min=1, max=MOST_REPEATS, help="Attempts at each scenario.")
    ] = 1,
    as_json: AsJson = False,
) -> None:
    """Test the configured model's memory, in scratch homes. Exit 0 only if everything passes."""
    from minilletta.course.exam import FORGETTING, SCENARIOS, Scenario, everyday, run_exam
    from minilletta.course.exam.marks import table

    groups: dict[str, Sequence[Scenario]] = {"all": SCENARIOS, "forgetting": FORGETTING}
    known = [scenario.name for members in groups.values() for scenario in members]
    groups |= {f"everyday-{name}": members for name, members in everyday().items()}
    asked = set(names or ["all"])
    if "everyday" in asked:
        asked.add("everyday-d")  # no prompt was tuned on it
    scenarios = [
        scenario
        for group, members in groups.items()
        for scenario in members
        if {group, scenario.name} & asked
    ]
    unknown = asked - {scenario.name for scenario in scenarios}
    _chosen(sorted(unknown), [*known, "everyday", *list(groups)[1:]], "scenario")
    versions = _chosen(versions or [LATEST], list(VERSIONS), "version")
    model, total = (
        Settings.from_environment().chat_model(),
        len(versions) * len(scenarios) * repeats,
    )
    say(f"Examining {model.name}.", err=True)
    results = []
    try:
        for result in run_exam(model, versions, scenarios, repeats):
            results.append(result)
            mark = "✓" if result.passed else "✗"
            say(f"[{len(results)}/{total}] {mark} {result.version} {result.scenario}", err=True)
    finally:  # a long exam that is interrupted still reports what it has found
        if results and as_json:
            say_json([result.model_dump(by_alias=True) for result in results])
        elif results:
            for failure in (result for result in results if not result.passed):
                say(f"\n── {failure}")
            for members in groups.values():  # each group has a score of its own
                if marks := [r for r in results if r.scenario in {s.name for s in members}]:
                    say(f"\n{table(marks)}")
    raise typer.Exit(0 if all(result.passed for result in results) else 1)


def _chosen(asked: list[str], known: list[str], what: str) -> list[str]:
    for name in asked:
        if name not in ("all", *known):
            raise MinillettaError(f"There is no {what} {name!r}. Try: all, {', '.join(known)}.")
    return [name for name in known if name in asked or "all" in asked]
