from minilletta.store import Conflict, Refused


def decision(before, after, lines=lambda text: set(filter(str.strip, text.split("\n")))):
    came, went = (lines(a) - lines(b) for a, b in [(after, before), (before, after)])
    return ["skip", "add", "remove", "replace"][bool(came) + 2 * bool(went)]


def order(unread, which=-1):
    ends = [(messages[which].created_at, name) for name, messages in unread.items() if messages]
    return [name for _, name in sorted(ends)]


def order_by_popping(unread):
    return order({name: [messages.pop()] for name, messages in unread.items() if messages})


def order_by_time(unread):
    names = {messages[-1].created_at: name for name, messages in unread.items() if messages}
    return [names[time] for time in sorted(names)]


def unread(newest_first, watermark, keeps=lambda message: not message.kind):
    found = []
    for message in newest_first:
        if message.id == watermark:
            break
        found.insert(0, message)
    return list(filter(keeps, found))


def finalise(outcome, talk_fails=True):
    if outcome.error or (talk_fails and not outcome.decided):
        return "failed"
    return "merge" if outcome.commits else "no_changes"


def settle(verdict, merge, watermark, last_id, early=False, done=("merge", "no_changes")):
    if early:
        watermark.write_text(last_id)
    try:
        if verdict == "merge":
            merge()
    except (Conflict, Refused):
        verdict = "failed"
    if verdict in done:
        watermark.write_text(f"{last_id}\n")
    return verdict in done


RIGHT = {
    "v0.6-decision_made": decision,
    "v0.6-reading_order": order,
    "v0.6-unread_messages": unread,
    "v0.6-finalise": finalise,
    "v0.6-settle_run": settle,
}

WRONG = {
    "v0.6-decision_made": [
        (lambda *texts: decision(*texts, lambda text: set(text.splitlines())), "empty line"),
        (lambda before, after: "add" if len(after) > len(before) else "skip", "One line went"),
        (lambda *texts: decision(*texts, lambda text: set(text.split("\n"))), "empty line"),
        (lambda *texts: decision(*texts, lambda text: set(text.split())), "whole lines"),
    ],
    "v0.6-reading_order": [
        (lambda unread: order(unread, which=0), "last message"),
        (sorted, "oldest first"),
        (order_by_popping, "as they are"),
        (order_by_time, "same time"),
        (lambda unread: iter(order(unread)), "of type list"),
    ],
    "v0.6-unread_messages": [
        (lambda *args: unread(*args)[::-1], "oldest first"),
        (lambda *args: unread(*args, keeps=lambda message: True), "summary"),
        (lambda *args: unread(*args, keeps=lambda message: message.kind != "summary"), "reminder"),
        (lambda log, mark: unread(log, None, lambda m: m.id > (mark or "")), "Ids have no order"),
    ],
    "v0.6-finalise": [
        (lambda outcome: finalise(outcome, talk_fails=False), "Words prove nothing"),
        (lambda outcome: "merge" if outcome.commits else finalise(outcome), "halfway"),
        (lambda outcome: "no_changes" if outcome.commits == 1 else finalise(outcome), "committed"),
    ],
    "v0.6-settle_run": [
        (lambda *args: settle(*args, early=True), "Merge first"),
        (lambda *args: settle(*args, done=["merge"]), "for ever"),
    ],
}
