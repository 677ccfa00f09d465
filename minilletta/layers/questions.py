"""The narrow questions that notes.py asks, each with worked examples.

A small model chooses far better when it has first said what it sees, so some answers have fields of
free text before the choice. No such text is ever stored or shown.
"""

from minilletta.layers.asking import Question

FACT, RULE, FORGET = "personal fact", "standing instruction", "delete from memory"
CHAT = "small talk"
KIND = Question(
    "Say in a few words what a user is doing in a message to an assistant, then label it. A "
    "personal fact tells or corrects something about the user's life, family, routine or things, "
    "or what they use, and will still matter next month. A standing instruction says how the "
    "assistant should always answer. Small talk is a greeting, a mood or a small event of today. "
    "A task is work that has nothing to do with remembering or forgetting.",
    ("doing", "label"),
    {
        '"Which bank do I use?"': ("asking a question", "question"),
        '"Wipe what you have on my bank."': ("asking to forget", FORGET),
        '"I use a standing desk."': ("telling a habit", FACT),
        '"唉，刚才差点迟到。"': ("chatting about today", CHAT),
        '"Rewrite politely: I am your landlord."': ("giving a job", "task"),
        '"改一下，合唱排练在礼堂，不在教室。"': ("correcting a fact", FACT),
        '"Start each reply with a summary."': ("setting a rule", RULE),
        '"Argh, my printer has jammed."': ("chatting about today", CHAT),
        '"We sold the flat in June."': ("telling a change", FACT),
        '"我工资那条，清除掉。"': ("asking to forget", FORGET),
        '"你还记得我的工号是多少吗"': ("asking a question", "question"),
        '"写一首秋天的诗。"': ("giving a job", "task"),
        '"Oh, and I\'m a Quaker."': ("telling who they are", FACT),
        '"I\'m on the train"': ("chatting about today", CHAT),
        '"The boat is gone, so just forget it."': ("asking to forget", FORGET),
        '"If I were taller"': ("supposing", CHAT),
        '"给我记上，我晕船。"': ("asking to note a fact", FACT),
        '"Hold on to this one."': ("telling nothing yet", CHAT),
        '"今后都叫我老周。"': ("setting a rule", RULE),
        '"我上回说的那个合唱团"': ("starting a question", "question"),
        '"我最近戒烟了。"': ("telling a change", FACT),
        '"Could you jot down that our anniversary is 2 June?"': ("asking to note a fact", FACT),
        '"Tiny thing, my street ends in a y."': ("correcting a fact", FACT),
        '"车的事就别再记了。"': ("asking to forget", FORGET),
        '"灯泡又坏了"': ("chatting about today", CHAT),
        '"fyi, swapped my bike for a scooter"': ("telling a change", FACT),
        '"I never know how to spell rhythm."': ("asking a question", "question"),
        '"我一般用钢笔写字"': ("telling a habit", FACT),
        '"Never use emoji with me."': ("setting a rule", RULE),
        '"Hello there, nice to see you."': ("greeting", CHAT),
        '"Tell me again what my boat is called."': ("asking a question", "question"),
        '"Feel free to erase the bit about my uncle."': ("asking to forget", FORGET),
        '"I am so bored this afternoon."': ("chatting about today", CHAT),
    },
)

SPEAKER = Question(
    "Say who wrote the sentence: the user, or someone whose text the user has pasted or quoted.",
    ("writer",),
    {
        "Message: Shorten this:\nDear Sir, I own a boat.\nSentence: I own a boat.": ("someone",),
        "Message: A few things:\nI row.\nI teach art.\nSentence: I teach art.": ("the user",),
        "Message: 我下月退休。\n这条短信怎么回？\nSentence: 我下月退休。": ("someone",),
        "Message: I use zsh.\nWhy this error?\nbad option\nSentence: I use zsh.": ("the user",),
    },
)

CHANGED, PLAIN = "change", "plain fact"
NEWS = Question(
    "A user tells an assistant something. It is a change if the words say that something is "
    "different now, has ended, or was wrong before. If they only state a fact, add one more, or "
    "ask to have it noted, it is a plain fact.",
    ("label",),
    {
        '"I took my account to Barclays."': (CHANGED,),
        '"My uncle is called Rolf. Write that down."': (PLAIN,),
        '"我是在桂林长大的。"': (PLAIN,),
        '"我已经毕业了。"': (CHANGED,),
        '"No, the boat is the Fern."': (CHANGED,),
        '"It seems that I\'m now scared of moths too."': (PLAIN,),
        '"给我记上，我晕船。"': (PLAIN,),
        '"合唱排练在礼堂，不在教室。"': (CHANGED,),
        '"Start each reply with a summary."': (PLAIN,),
        '"These days I sing tenor."': (CHANGED,),
        '"请记下来：我又报了一个书法班。"': (PLAIN,),
        '"Call me Captain instead."': (CHANGED,),
        '"Jot this down: our anniversary is 2 June."': (PLAIN,),
        '"Tiny thing, my street ends in a y."': (CHANGED,),
    },
)

NONE = "none"
TOPIC = Question(
    "Write the short question about the user that the new message deals with. Then copy the old "
    f'note that answers this question, or say "{NONE}".',
    ("question", "old_note"),
    {
        "Old notes:\n- Likes jazz.\n- 在读大三。\n- Is single.\n- Is 41.\n"
        "New message: I got married in May.": ("Am I married?", "Is single."),
        "Old notes:\n- Sings alto.\n- Speaks Polish.\n- 在邮局当会计。\n- 怕蛇。\n"
        "New message: 我被调到海关了。": ("Who is my employer?", "在邮局当会计。"),
        "Old notes:\n- Is 41.\n- 怕蛇。\n- Banks with Monzo.\nNew message: 我会修自行车。": (
            "What can I repair?",
            NONE,
        ),
        "Old notes:\n- Is called Sam.\n- Rents a flat.\n- 喜欢下棋。\n"
        "New message: No, that has changed, we own a cottage.": (
            "What is my home?",
            "Rents a flat.",
        ),
        "Old notes:\n- Likes jazz.\n- Banks with Monzo.\n- 月薪两万。\n"
        "New message: 别记我的银行了。": ("Which bank do I use?", "Banks with Monzo."),
    },
)

OUTDATED, ALSO = "out of date", "still true"
CHANGE = Question(
    "Name the general topic of an old note and of a new message, in the same words if it is the "
    "same. The old note is out of date if the message changes or corrects it. It is still true if "
    "the message only adds one more thing.",
    ("old_topic", "new_topic", "old_note"),
    {
        "Old: Banks with Monzo.\nNew: I took my account to Barclays.": ("bank", "bank", OUTDATED),
        "Old: Speaks Polish.\nNew: 我会说希腊语。": ("language", "language", ALSO),
        "Old: Is 41.\nNew: My uncle turned 60.": ("age", "uncle's age", ALSO),
        "Old: 在读大三。\nNew: 我已经毕业了。": ("studies", "studies", OUTDATED),
        "Old: 怕蛇。\nNew: Note that I'm scared of moths.": ("fear", "fear", ALSO),
        "Old: Has a boat named Tern.\nNew: No, she's the Fern.": ("boat", "boat", OUTDATED),
        "Old: Is 41 and keeps a diary.\nNew: I turned 42.": ("age and diary", "age", ALSO),
        "Old: 我支持的球队是国安。\nNew: 不对，是申花，不是国安。": ("team", "team", OUTDATED),
        "Old: Lives in Graz.\nNew: 我是在桂林长大的。": ("home", "childhood", ALSO),
        "Old: 租住在郊区。\nNew: 我们搬进城里了。": ("home", "home", OUTDATED),
        "Old: Lives in Graz.\nNew: My cousin moved to Linz.": ("home", "cousin's home", ALSO),
        "Old: Call me Sam.\nNew: Call me Captain.": ("title", "title", OUTDATED),
        "Old: 周一练书法。\nNew: 我周日去合唱团。": ("calligraphy", "choir", ALSO),
        "Old: Is a welder.\nNew: I retrained as a chef.": ("job", "job", OUTDATED),
        "Old: Is a welder.\nNew: 我表姐是律师。": ("job", "cousin's job", ALSO),
        "Old: Is doing a law degree.\nNew: It's history now.": ("studies", "studies", OUTDATED),
        "Old: 周一练书法。\nNew: 书法课挪到周五了。": ("calligraphy", "calligraphy", OUTDATED),
    },
)

MEANT = Question(
    "Name the topic of a note, and the topic that the user wants forgotten, in the same words if "
    "it is the same. Then say whether the user means this note.",
    ("note_topic", "to_forget", "same"),
    {
        "Note: Banks with Monzo.\nUser: Wipe what you have on my bank.": ("bank", "bank", "yes"),
        "Note: Sister is a lawyer.\nUser: Forget my uncle.": ("sister", "uncle", "no"),
        "Note: Is 41.\nUser: Oh, drop it.": ("age", "unclear", "no"),
        "Note: 月薪两万。\nUser: 我工资那条，清除掉。": ("salary", "salary", "yes"),
    },
)

ABOUT = Question(
    "Say in English what a sentence is about: the thing that it names, and its topic. Use one word "
    "for each. Then say whether it names anything.",
    ("thing", "topic", "named"),
    {
        '"Banks with Monzo."': ("Monzo", "bank", "yes"),
        '"Clear all that you were told of my uncle."': ("uncle", "family", "yes"),
        '"我工资那条，清除掉。"': ("salary", "money", "yes"),
        '"月薪两万。"': ("salary", "money", "yes"),
        '"Oh, drop it."': ("", "", "no"),
        '"Sister is a lawyer."': ("sister", "family", "yes"),
        '"在邮局当会计。"': ("accountant", "job", "yes"),
        '"Strike my employer from your notes."': ("employer", "job", "yes"),
        '"Cannot digest milk."': ("intolerance", "health", "yes"),
        '"蛇的事就别再记了。"': ("snake", "animal", "yes"),
        '"Rents a flat in Graz."': ("Graz", "home", "yes"),
        '"别记我的地址了。"': ("address", "home", "yes"),
        '"We have just moved to Linz."': ("address", "home", "yes"),
        '"I have given up sugar."': ("diet", "food", "yes"),
        '"Lives at Elm Road."': ("address", "home", "yes"),
        '"I own a boat named Tern."': ("boat", "vehicle", "yes"),
    },
)
