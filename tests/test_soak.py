"""Kill a working agent at random moments, and look for anything lost. KILLS=200 is full size."""

import os
import random
import signal
import time
from collections import Counter

from minilletta.layers.reflection import Reflection
from minilletta.layers.sync import Sync
from tests import busy_agent
from tests.support import assert_paired, facts, git, said

KILLS = int(os.environ.get("KILLS", "8"))
SEED = int(os.environ.get("SEED", "0"))


def kill_during(job, name, folder, fraction, whole_group):
    """Let the job run once to time it, kill it `fraction` of the way through its second run."""
    lines = []
    with busy_agent.start(folder, job, name) as process:

        def time_of(word):
            for line in process.stdout:
                lines.append(line.strip())
                if lines[-1] == word:
                    return time.monotonic()
            raise AssertionError(f"{job} stopped by itself")

        began, ended, _ = time_of("begin"), time_of("end"), time_of("begin")
        time.sleep(fraction * (ended - began) * 0.9)  # the second run is a little quicker
        assert process.poll() is None, f"{job} stopped by itself"
        if whole_group and hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
        # Without its newline, a last line may be only half of an acknowledgement.
        return lines + process.stdout.read().split("\n")[:-1]


def test_nothing_acknowledged_is_lost_or_doubled(tmp_path):
    (tmp_path / "remote").mkdir()
    busy_agent.open_agent(tmp_path).layer(Reflection).schedule(trigger="off")
    chance, jobs = random.Random(SEED), list(busy_agent.JOBS)
    messages, learned, hits = set(), set(), Counter()

    for number in range(KILLS):
        job, whole_group = jobs[number % len(jobs)], number // len(jobs) % 2
        lines = kill_during(job, f"k{number}", tmp_path, chance.random(), whole_group)
        messages |= {line.split(" ", 2)[2] for line in lines if line.startswith("said ")}
        learned |= {line.removeprefix("fact ") for line in lines if line.startswith("fact ")}
        hits[job if lines.count("begin") > lines.count("end") else "between jobs"] += 1

        agent = busy_agent.open_agent(tmp_path)
        turn = agent.chat(f"remember: a{number}")
        assert (turn.text, turn.warnings) == ("I have saved that.", [])
        learned.add(f"- a{number}")
        assert set(facts(agent)) <= set(agent.chat("who am I").text.splitlines())

        logged = Counter(text for text in said(agent) if text != "who am I")
        for acknowledged, stored in [(messages, logged), (learned, Counter(facts(agent)))]:
            assert acknowledged <= set(stored)
            assert max(stored.values()) == 1
        assert_paired(agent.conversation().messages())
        git(agent.memory.path, "fsck", "--strict")
        assert git(agent.memory.path, "status", "--porcelain").stdout == ""

    for home in ("home", "elsewhere", "home"):
        machine = busy_agent.open_agent(tmp_path, home, remote=True)
        assert machine.layer(Sync).sync().status in ("clean", "pushed")
        assert learned <= set(facts(machine))
    print(f"{KILLS} kills {dict(hits)}: {len(messages)} messages and {len(learned)} facts kept")
