"""What a turn costs as the log and memory grow: `python -m tests.benchmarks.turns`.

Figures are CPU time, git's included, so that other work on the machine matters little. Each is a
median of runs that alternate with their baseline. Unix only.
"""

import os
import resource
import subprocess
import sys
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from minilletta import Agent
from minilletta.core.messages import Message
from minilletta.layers.git_memory.git import USER

BASELINE = "import git, pydantic\nclass Model(pydantic.BaseModel):\n    field: int"
IN_CONTEXT = 40


def cpu_seconds():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def compare(title, work, baseline, runs):
    times = {work: [], baseline: []}
    for _ in range(runs + 1):
        for job, taken in times.items():
            began = cpu_seconds()
            job()
            taken.append(cpu_seconds() - began)
    ours, theirs = (median(taken[1:]) * 1000 for taken in times.values())  # the first warms up
    print(f"{title:<58} {ours:7.1f} ms / {theirs:6.1f} ms = {ours / theirs:.2f}")


def with_log(home, length):
    """An agent with a long log, of which reflection has read nothing."""
    conversation = (agent := Agent(home)).conversation()
    conversation.folder.mkdir(parents=True)
    with conversation.log_path.open("w", encoding="utf-8") as log:
        for number in range(length):
            role, text = ("user", "assistant")[number % 2], f"Message {number}, on nothing much."
            message = Message(id=f"m{number}", role=role, content=text)
            print(message.to_json(), file=log)
    conversation.set_context(
        [Message(id=f"m{n}", role="user") for n in range(length)[-IN_CONTEXT:]]
    )
    return agent


def with_files(home, number):
    text = "---\nname: note {0}\ndescription: Note {0}.\n---\n" + "- A fact worth keeping.\n" * 20
    notes = {f"notes/{n}.md": text.format(n) for n in range(number)}
    index = {"notes/MEMORY.md": "".join(f"- [{n}]({n}.md)\n" for n in range(number))}
    agent = Agent(home)
    agent.memory.edit(lambda files: files | notes | index, "Add notes", USER)
    return agent


def turn(agent):
    return lambda: agent.chat("hi")


def remembering(agent):
    numbers = count()
    return lambda: (agent.chat(f"remember: {next(numbers)}"), agent.recompile())


def python(home, *arguments):
    """A fresh process, with bytecode cached as it is after an ordinary install."""
    variables = {"MINI_LETTA_HOME": str(home), "PYTHONPYCACHEPREFIX": str(home.parent / "bytecode")}
    env = os.environ | variables | {"PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, *arguments]
    return lambda: subprocess.run(command, env=env, check=True, capture_output=True)


def chat(home, text="hi"):
    return python(home, "-m", "minilletta", "chat", "-p", text)


def main(folder):
    home = folder / "new"
    title = "chat -p hi / GitPython and one pydantic model"
    compare(title, chat(home), python(home, "-c", BASELINE), runs=21)
    for length in (100_000, 1_000_000):
        long, short = with_log(folder / f"{length}", length), with_log(folder / f"{length}b", 100)
        compare(f"a turn at {length:,} messages / 100", turn(long), turn(short), runs=21)
        compare("  as a command", chat(long.home), chat(short.home), runs=9)
    many, few = with_files(folder / "many", 500), with_files(folder / "few", 50)
    title = "remembering and compiling with 500 files / 50"
    compare(title, remembering(many), remembering(few), runs=21)
    compare("  as a command", chat(many.home, "remember: x"), chat(few.home, "remember: x"), runs=9)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
