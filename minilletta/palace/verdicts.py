"""From the places where a phrase was found to one word for how far it got."""

from typing import Literal

Verdict = Literal[
    "delivered",
    "update_pending",
    "not_resident",
    "uncommitted",
    "not_pulled",
    "refused",
    "removed",
    "context_only",
    "recall_only",
    "never_said",
]


def decide_verdict(places: set[str]) -> Verdict:
    """How far a phrase got, judged by the place nearest to the model that holds it."""
    if "resident" in places:
        return "delivered" if "prompt" in places else "update_pending"
    nearest_first: dict[str, Verdict] = {
        "head": "not_resident",
        "loose_edit": "uncommitted",
        "remote": "not_pulled",
        "refusal": "refused",
        "history": "removed",
        "context": "context_only",
        "log": "recall_only",
    }
    for place, verdict in nearest_first.items():
        if place in places:
            return verdict
    return "never_said"
