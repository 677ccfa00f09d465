from minilletta.store import Overtaken, Result, Unreachable
from tests.answers.v0_7 import retry


def decide(ahead, behind, dirty):
    moves = ["pull"] * bool(behind) + ["push"] * bool(ahead)
    return ["wait"] if dirty and "pull" in moves else moves


def retry_with_the_errors_text(attempt, tries):
    for _ in range(tries):
        try:
            return attempt()
        except Overtaken as error:
            detail = str(error)
        except Unreachable as error:
            return Result(status="unreachable", detail=str(error))
    return Result(status="unreachable", detail=detail)


def notice(status, last_synced):
    if status in ("dirty", "conflict", "unreachable"):
        return f"Careful, sync ended as {status}. Last success: {last_synced or 'Never'}"
    return None


RIGHT = {
    "v0.7-decide_sync": decide,
    "v0.7-retry_sync": lambda *args: retry(*args, forgiven=0),
    "v0.7-stale_notice": notice,
}

WRONG = {
    "v0.7-decide_sync": [
        (lambda *args: decide(*args)[::-1], "refused until we pull"),
        (lambda *args: "wait" if "wait" in decide(*args) else decide(*args), "of type list"),
        (lambda *args: ["wait"] if args[2] else decide(*args), "not a push"),
    ],
    "v0.7-retry_sync": [
        (retry, "give up at once"),
        (lambda *args: retry(*args, forgiven=0, caught=Exception), "Catch only"),
        (lambda attempt, tries: retry(attempt, 3, forgiven=0), "all of the `tries`"),
        (retry_with_the_errors_text, "an Overtaken has none"),
    ],
    "v0.7-stale_notice": [
        (lambda status, last: notice("dirty", last), "up to date"),
        (lambda status, last: notice(status, last) and notice("dirty", last), "give the cause"),
        (lambda status, last: notice(status, None), "when it last synced"),
    ],
}
