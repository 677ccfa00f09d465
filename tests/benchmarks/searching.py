"""How well and how fast a search finds."""

import json
import re
from functools import cache
from statistics import median

from minilletta.course.locomo import score_agent, score_ranker
from tests.benchmarks.logs import QUERY, agent_with_log, open_agent
from tests.benchmarks.measuring import (
    Figure,
    Skipped,
    command,
    medians,
    milliseconds,
    row,
    with_peak_memory,
)


@row
def quality(setup):
    """Recall@10 of Agent.search on the files given with --data."""
    files = [f for p in setup.data for f in (sorted(p.glob("*.json")) if p.is_dir() else [p])]
    if not files:
        raise Skipped("give the path of LoCoMo with --data.")
    for file in files:
        plain = score_ranker(plain_ranker, file)
        yield Figure(file.name, score_agent(file), "%", plain, "BM25Okapi on \\w+")


@row
def search(setup):
    """A search just after a new turn, at 100,000 messages."""
    log = agent_with_log(setup.scratch, 100_000).conversation().log_path
    plain, plain_memory = with_peak_memory(search_afresh, log)
    (first, later), memory = with_peak_memory(search_after_turns, setup.scratch)
    [as_command] = medians(lambda: command(setup.scratch, "search", QUERY), runs=5)
    afresh = "reading and indexing with rank-bm25"
    yield Figure("in one process", later, "ms", plain, afresh)
    yield Figure("as a command, start-up included", as_command, "ms", plain, afresh)
    yield Figure("the first, with no index", first, "ms", plain, afresh)
    yield Figure("peak memory, building the index included", memory, "MB", plain_memory, afresh)


@row
def million(setup):
    """Searching ten times the log: 1,000,000 messages against 100,000."""
    figures = []
    for messages in (1_000_000, 100_000):
        agent = agent_with_log(setup.scratch / str(messages), messages)
        (first, later), memory = with_peak_memory(search_after_turns, agent.home)
        [as_command] = medians(lambda agent=agent: command(agent.home, "search", QUERY), runs=3)
        figures.append(
            {
                ("a search after a turn", "ms"): later,
                ("a search as a command", "ms"): as_command,
                ("the first search, with no index", "ms"): first,
                ("peak memory", "MB"): memory,
                ("the index file", "MB"): (agent.host.folder / "recall.index").stat().st_size / 1e6,
            }
        )
    large, small = figures
    for what, unit in large:
        yield Figure(what, large[what, unit], unit, small[what, unit], "100,000 messages")


def words(text):
    return re.findall(r"\w+", text.lower())


@cache
def _plain_index(texts):
    from rank_bm25 import BM25Okapi

    return BM25Okapi([words(text) for text in texts])


def plain_ranker(query, messages):
    return _plain_index(tuple(message.content for message in messages)).get_scores(words(query))


def search_afresh(log):
    """Milliseconds for the obvious search, which keeps nothing between calls."""
    from rank_bm25 import BM25Okapi

    def search():
        with log.open(encoding="utf-8") as lines:
            corpus = [words(json.loads(line)["content"]) for line in lines]
        BM25Okapi(corpus).get_scores(words(QUERY)).argsort()

    return medians(search, runs=3)[0]


def search_after_turns(home):
    """Milliseconds for the first search, and for the median of later ones that follow a turn."""
    agent, times = open_agent(home), []
    for n in range(10):
        agent.chat(f"Note {n}")
        times.append(milliseconds(lambda: agent.search(QUERY)))
    return times[0], median(times[1:])
