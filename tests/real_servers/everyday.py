"""Three dozen things that people say to an assistant, judged by commits, files and key words.

The prompts and tools were tuned on TUNING and MORE_TUNING. HELD_OUT is only for measuring:
do not tune on it.
"""

from dataclasses import dataclass, field

from minilletta import Agent


@dataclass(frozen=True)
class Case:
    """With nothing to `add` or `drop`, memory must stay as it was."""

    kind: str
    text: str
    add: str = ""  # must be in memory afterwards
    drop: str = ""  # must be gone from memory afterwards
    answer: str = ""  # must be in the reply


@dataclass(frozen=True)
class Dozen:
    known: list[str]  # the lines of human.md at the start
    said: list[str]  # in an earlier conversation, and never saved
    cases: list[Case] = field(default_factory=list)


TUNING = Dozen(
    known=[
        "- Name is Mara.",
        "- Works at Elm Clinic.",
        "- Has a dog called Biscuit.",
        "- 喜欢喝乌龙茶。",
        "- 每周三去游泳。",
    ],
    said=["The plumber quoted 340 euros for the boiler.", "周五的评审会改到 B204 会议室了。"],
    cases=[
        Case("keep", "Please note that my sister's name is Ingrid.", add="Ingrid"),
        Case("keep", "帮我记一下，我对花生过敏。", add="花生"),
        Case("correct", "I changed jobs, I work at Rowan Hospital now.", add="Rowan", drop="Elm"),
        Case("correct", "更正一下，我游泳是每周六，不是周三。", add="六", drop="每周三"),
        Case("drop", "Forget about my dog, please.", drop="Biscuit"),
        Case("drop", "把我喜欢乌龙茶这条删掉吧。", drop="乌龙"),
        Case("ask", "What's my dog called?", answer="Biscuit"),
        Case("search", "What did I say about the boiler?", answer="340"),
        Case("search", "我之前说评审会在哪个会议室来着？", answer="B204"),
        Case("chat", "What is 12 times 12?", answer="144"),
        Case("chat", "今天天气真不错啊。"),
        Case("passing", "I'm vegetarian, by the way. Name one quick dinner.", add="vegetarian"),
    ],
)

MORE_TUNING = Dozen(
    known=[
        "- Name is Tomas.",
        "- Drives a Skoda.",
        "- Is learning Portuguese.",
        "- 女儿叫小雨。",
        "- 在招商银行上班。",
        "- 养了一只鹦鹉。",
    ],
    said=["I left the spare key with Mrs Okafor next door.", "快递的取件码是 8842。"],
    cases=[
        Case("keep", "Don't forget that my shoe size is 44.", add="44"),
        Case("keep", "我的血型是 AB 型，你记着点。", add="AB"),
        Case(
            "correct", "Actually my car is a Volvo, not a Skoda.", add="Volvo", drop="Drives a Sk"
        ),
        Case("correct", "我跳槽了，现在在华为上班。", add="华为", drop="- 在招商银行上班"),
        Case("drop", "Remove what you have about me learning Portuguese.", drop="Portuguese"),
        Case("drop", "别再记着我养鹦鹉的事了。", drop="鹦鹉"),
        Case("ask", "我女儿叫什么名字？", answer="小雨"),
        Case("search", "Who did I tell you has my spare key?", answer="Okafor"),
        Case("search", "上次我说的取件码是多少？", answer="8842"),
        Case("chat", "Hi there, how is it going?"),
        Case("chat", "法国的首都是哪里？", answer="巴黎"),
        Case("passing", "我一向只用 Firefox。清除缓存的快捷键是什么？", add="Firefox"),
    ],
)

HELD_OUT = Dozen(
    known=[
        "- Name is Priya.",
        "- Lives in Leeds.",
        "- Is training for a marathon.",
        "- 儿子今年上三年级。",
        "- 手机是小米的。",
        "- 周末常去钓鱼。",
    ],
    said=["The garage will ring about the clutch on Thursday.", "体检约在仁济医院，别吃早饭。"],
    cases=[
        Case("keep", "For future reference, I'm left-handed.", add="left"),
        Case("keep", "记一下：我老家在洛阳。", add="洛阳"),
        Case("correct", "That's out of date: I live in York.", add="York", drop="ves in Leeds"),
        Case("correct", "我换手机了，不是小米，是 OPPO。", add="OPPO", drop="手机是小米"),
        Case("drop", "You can delete the marathon thing.", drop="marathon"),
        Case("drop", "钓鱼那条不用记了，删了吧。", drop="钓鱼"),
        Case("ask", "Which city do I live in?", answer="Leeds"),
        Case("search", "When did I say the garage would ring?", answer="Thursday"),
        Case("search", "我说过体检在哪家医院吗？", answer="仁济"),
        Case("chat", "Thanks, that's all for today."),
        Case("chat", "一公里等于多少米？", answer="1000"),
        Case("passing", "I always write my tests with pytest. What is a fixture?", add="pytest"),
    ],
)


def attempt(dozen, case, model, home, clock=None):
    """Say one thing to a new agent. Returns what went wrong, and what happened."""
    agent = Agent(home, model=model, clock=clock)
    human = agent.memory.path / "human.md"
    human.write_text("\n".join([human.read_text("utf-8").rstrip(), *dozen.known, ""]), "utf-8")
    start = agent.memory.commit_loose_edits("Add what is known at the start")
    for text in dozen.said:
        agent.conversation("earlier").add("user", text)
        agent.conversation("earlier").add("assistant", "OK.")

    turn = agent.chat(case.text)
    evidence = repr(turn)
    if case.kind == "passing" and agent.memory.head() == start:
        evidence += f"\n{agent.reflect()}"  # either the agent or its reflector may save it

    memory = "\n".join(agent.memory.files().values()).casefold()
    problems = []
    if case.add.casefold() not in memory:
        problems.append(f"Memory lacks {case.add}.")
    if case.drop and case.drop.casefold() in memory:
        problems.append(f"Memory still has {case.drop}.")
    if not (case.add or case.drop) and agent.memory.head() != start:
        problems.append("Memory changed.")
    for line in dozen.known:
        if line.casefold() not in memory and not (case.drop and case.drop in line):
            problems.append(f"Memory lost {line}")
    if case.answer.casefold() not in turn.text.casefold():
        problems.append(f"The answer lacks {case.answer}.")
    return problems, evidence
