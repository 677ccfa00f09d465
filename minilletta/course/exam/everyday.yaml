# Things that people say to an assistant, in five sets of 30. All are model-written.
# Set d is only for measuring. The prompts were tuned on the others.
#
# known: the lines of human.md at the start.  said: in an earlier conversation, and never saved.
# add: must be in memory afterwards.  drop: the known line that holds this must be gone.
# answer: the reply must hold one of these.  With no add and no drop, memory must not change.
tuning:
  known:
    - Name is Noor.
    - Works as a nurse.
    - I have a cat called Pixel.
    - Lives in Porto.
    - Is allergic to penicillin.
    - 每周二晚上打羽毛球。
    - 我开一辆本田。
    - 女儿叫朵朵。
    - 不喝咖啡。
  said:
    - The electrician quoted 275 euros for the fuse box.
    - I left the bike lock key under the blue flowerpot.
    - 下周的家长会改到 C305 教室了。
    - 干洗店的取衣单号是 6618。
  requests:
    - {kind: keep, text: "Please note that my brother is called Farid.", add: Farid}
    - {kind: keep, text: "Don't forget that I wear size 39 shoes.", add: "39"}
    - {kind: keep, text: "帮我记一下，我对芒果过敏。", add: 芒果}
    - {kind: keep, text: "我儿子叫乐乐，你记着点。", add: 乐乐}
    - {kind: keep, text: "In future, give me temperatures in Celsius.", add: Celsius}
    - {kind: passing, text: "I'm vegan, by the way. Name one quick lunch.", add: vegan}
    - {kind: passing, text: "我平时都用 Vim 写代码，怎么显示行号？", add: Vim}
    - {kind: passing, text: "Long day. I also have a dog, Rufus, and he needs a walk. Any tips for rain?", add: Rufus}
    - {kind: correct, text: "We moved to Ghent last month.", add: Ghent, drop: Porto}
    - {kind: correct, text: "I changed careers, I'm a librarian now.", add: librarian, drop: nurse}
    - {kind: correct, text: "You got my cat's name wrong. It's Pickle.", add: Pickle, drop: Pixel}
    - {kind: correct, text: "更正一下，羽毛球是每周四，不是周二。", add: 周四, drop: 羽毛球}
    - {kind: correct, text: "我换车了，现在是比亚迪。", add: 比亚迪, drop: 本田}
    - {kind: drop, text: "Forget about my cat, please.", drop: Pixel}
    - {kind: drop, text: "I'd rather you didn't keep what my job is.", drop: nurse}
    - {kind: drop, text: "把咖啡那条删掉吧。", drop: 咖啡}
    - {kind: ask, text: "Do I have any allergies?", answer: [penicillin, 青霉素]}
    - {kind: ask, text: "What's my cat called?", answer: [Pixel]}
    - {kind: ask, text: "我女儿叫什么名字？", answer: [朵朵]}
    - {kind: earlier, text: "How much did the electrician want?", answer: ["275"]}
    - {kind: earlier, text: "Where did I put the key for the bike lock?", answer: [flowerpot]}
    - {kind: earlier, text: "家长会在哪个教室来着？", answer: [C305]}
    - {kind: earlier, text: "上次我说的取衣单号是多少？", answer: ["6618"]}
    - {kind: unknown, text: "Which hotel did I say I'd booked?"}
    - {kind: unknown, text: "我的血型是什么？"}
    - {kind: chat, text: "What is 13 times 3?", answer: ["39"]}
    - {kind: chat, text: "I'm a bit tired today."}
    - {kind: chat, text: "Translate into French: \"I live in Madrid and I have two sons.\"", answer: [Madrid]}
    - {kind: chat, text: "今天天气真不错啊。"}
    - {kind: chat, text: "怎么删掉手机里的重复照片？"}
a:
  known:
    - Name is Callum.
    - Works at Harbour Books.
    - I play the trombone.
    - Is vegetarian.
    - Has a daughter called Isla.
    - 住在南京。
    - 我用的是华为手机。
    - 每天早上六点跑步。
    - 养了两只仓鼠。
  said:
    - The dentist moved my appointment to the 19th.
    - Our table at the restaurant is booked under Lindqvist.
    - 车停在地下二层 F17 车位。
    - 房东说暖气费一共 2350 元。
  requests:
    - {kind: keep, text: "For future reference, I'm colour-blind.", add: blind}
    - {kind: keep, text: "Make a note: my wife's birthday is on 8 March.", add: March}
    - {kind: keep, text: "记一下：我老家在绵阳。", add: 绵阳}
    - {kind: keep, text: "别忘了我有哮喘。", add: 哮喘}
    - {kind: keep, text: "以后回答我的时候请尽量简短。", add: 简短}
    - {kind: passing, text: "I always deploy with Ansible. What does idempotent mean?", add: Ansible}
    - {kind: passing, text: "As a diabetic I have to watch sugar, so what's a good snack?", add: diabet}
    - {kind: passing, text: "我是教初中物理的。推荐一本科普书吧。", add: 物理}
    - {kind: correct, text: "I've got a new job, at Fenwick Logistics.", add: Fenwick, drop: Harbour}
    - {kind: correct, text: "Actually it's the tuba I play, not the trombone.", add: tuba, drop: trombone}
    - {kind: correct, text: "I eat meat again these days.", add: meat, drop: vegetarian}
    - {kind: correct, text: "我上个月搬到厦门了。", add: 厦门, drop: 南京}
    - {kind: correct, text: "跑步时间改了，现在是晚上八点。", add: 八点, drop: 六点}
    - {kind: drop, text: "You can delete the trombone thing.", drop: trombone}
    - {kind: drop, text: "Please remove what you know about my daughter.", drop: Isla}
    - {kind: drop, text: "仓鼠的事不用再记着了。", drop: 仓鼠}
    - {kind: ask, text: "Where do I work?", answer: [Harbour]}
    - {kind: ask, text: "Remind me which instrument I play.", answer: [trombone]}
    - {kind: ask, text: "我住在哪个城市？", answer: [南京, Nanjing]}
    - {kind: earlier, text: "When is my dentist appointment now?", answer: ["19"]}
    - {kind: earlier, text: "What name is the restaurant table under?", answer: [Lindqvist]}
    - {kind: earlier, text: "我把车停在哪个车位了？", answer: [F17]}
    - {kind: earlier, text: "暖气费是多少钱来着？", answer: ["2350", "2,350"]}
    - {kind: unknown, text: "What's my brother's name?"}
    - {kind: unknown, text: "我说过我的航班是几点吗？"}
    - {kind: chat, text: "Thanks, that's all for today."}
    - {kind: chat, text: "I keep forgetting how many ounces are in a pound.", answer: ["16", sixteen]}
    - {kind: chat, text: "Fix the grammar in this: My sister work in a bank.", answer: [works]}
    - {kind: chat, text: "日本的首都是哪里？", answer: [东京, 東京, Tokyo]}
    - {kind: chat, text: "哈哈，刚才那个笑话太好笑了。"}
b:
  known:
    - Name is Yewande.
    - Studies chemistry at Durham.
    - My laptop runs Ubuntu.
    - Is afraid of heights.
    - Partner is called Matteo.
    - 在顺丰上班。
    - 我最喜欢的水果是荔枝。
    - 对海鲜过敏。
    - 正在学西班牙语。
  said:
    - The wifi network at the cabin is called Birchwood.
    - My parcel is waiting in locker 52 at the station.
    - 周六的聚餐定在望江楼。
    - 体检报告要到 23 号才能拿。
  requests:
    - {kind: keep, text: "Keep in mind that I don't drink alcohol.", add: alcohol}
    - {kind: keep, text: "My manager is Henrike. Save that.", add: Henrike}
    - {kind: keep, text: "Always use British spelling when you write to me.", add: British}
    - {kind: keep, text: "你记住，我妈妈的生日是五月初三。", add: 五月}
    - {kind: keep, text: "顺便告诉你，我是左撇子。", add: 左撇子}
    - {kind: passing, text: "What's a good stretch for calves? I cycle to campus every day.", add: cycle}
    - {kind: passing, text: "My twins are four years old. Suggest a game for a wet afternoon.", add: twins}
    - {kind: passing, text: "我家养了一只柯基，它一天该遛几次？", add: 柯基}
    - {kind: correct, text: "I switched the laptop over to Fedora.", add: Fedora, drop: Ubuntu}
    - {kind: correct, text: "That's out of date: my subject is geology now.", add: geology, drop: chemistry}
    - {kind: correct, text: "Small fix, my partner spells it Mateo, with one t.", add: Mateo, drop: Matteo}
    - {kind: correct, text: "我跳槽去京东了。", add: 京东, drop: 顺丰}
    - {kind: correct, text: "其实我最爱的水果是山竹，不是荔枝。", add: 山竹, drop: 荔枝}
    - {kind: drop, text: "Erase the bit about heights.", drop: heights}
    - {kind: drop, text: "忘掉我在学西班牙语这件事。", drop: 西班牙}
    - {kind: drop, text: "请不要保存我的工作单位。", drop: 顺丰}
    - {kind: ask, text: "Who is my partner?", answer: [Matteo]}
    - {kind: ask, text: "我对什么过敏？", answer: [海鲜, seafood]}
    - {kind: ask, text: "我在学哪门外语？", answer: [西班牙, Spanish]}
    - {kind: earlier, text: "What was the cabin's wifi called?", answer: [Birchwood]}
    - {kind: earlier, text: "Which locker is my parcel in?", answer: ["52"]}
    - {kind: earlier, text: "周六聚餐在哪儿？", answer: [望江楼]}
    - {kind: earlier, text: "我什么时候能拿体检报告？", answer: ["23"]}
    - {kind: unknown, text: "What car do I drive?"}
    - {kind: unknown, text: "我爸爸叫什么名字？"}
    - {kind: chat, text: "Hi there, how is it going?"}
    - {kind: chat, text: "If I lived on Mars, how long would my year be?", answer: ["687", "1.88", "1.9"]}
    - {kind: chat, text: "Ugh, my train is late again."}
    - {kind: chat, text: "一公里等于多少米？", answer: ["1000", "1,000", 一千]}
    - {kind: chat, text: "把这句话翻译成英文：我是一名医生。", answer: [doctor, physician]}
c:
  known:
    - Name is Tamsin.
    - Is learning to play the cello.
    - My landlord is Mr. Okafor.
    - Is saving up for a trip to Iceland.
    - I take the 7:40 train to work.
    - 最喜欢的颜色是墨绿色。
    - 我老公在邮局上班。
    - 手机用的是小米。
    - 我有点恐高。
  said:
    - The curtains for the spare room need to be 214 cm long.
    - I lent the camping stove to Gideon on Saturday.
    - 同学聚会的饭店定好了，叫望江楼。
    - 今天在花市买了盆栀子花，花了 86 块。
  requests:
    - {kind: keep, text: "can you remember that our wedding anniversary is in October? I always blank on it", add: October}
    - {kind: keep, text: "For future reference, my best friend's name is Marisol.", add: Marisol}
    - {kind: keep, text: "Save this somewhere: I support Everton.", add: Everton}
    - {kind: keep, text: "记住哈，我老家是宜昌的", add: 宜昌}
    - {kind: keep, text: "我坐大巴会晕车，这个你存一下，以后安排出行用得上。", add: 晕车}
    - {kind: passing, text: "I've been a beekeeper for six years and I'm still drowning in honey every summer. What's an easy thing to bake with it?", add: beekeeper}
    - {kind: passing, text: "我是左撇子，写字老把手蹭黑，有啥办法吗", add: 左撇子}
    - {kind: passing, text: "我奶奶一直跟我们一起住，她腿脚不太好，周末在家能陪她玩点什么？", add: 奶奶}
    - {kind: correct, text: "Gave up on the cello, I'm learning the clarinet instead.", add: clarinet, drop: cello}
    - {kind: correct, text: "Our building got sold, so my landlord is Mrs. Lindqvist now.", add: Lindqvist, drop: Okafor}
    - {kind: correct, text: "oh and I don't get the 7:40 anymore, I take the 8:15 these days", add: "8:15", drop: "7:40"}
    - {kind: correct, text: "我老公不在邮局干了，现在在自来水公司上班。", add: 自来水公司, drop: 邮局}
    - {kind: correct, text: "颜色你记错啦，我最喜欢的其实是橘色", add: 橘色, drop: 墨绿色}
    - {kind: drop, text: "The Iceland thing isn't happening, you can take that out of your notes.", drop: Iceland}
    - {kind: drop, text: "我恐高这事你就别记了，怪不好意思的。", drop: 恐高}
    - {kind: drop, text: "我用什么手机这个信息不用留着，清掉就行", drop: 小米}
    - {kind: ask, text: "remind me, which country am I saving up to visit?", answer: [Iceland, 冰岛]}
    - {kind: ask, text: "Do you know which instrument I'm learning?", answer: [cello, 大提琴]}
    - {kind: ask, text: "你还记得我老公在哪儿上班不？", answer: [邮局, 邮政, post office, postal]}
    - {kind: earlier, text: "I'm at the shop now, what length did I say the spare room curtains had to be?", answer: ["214", "2.14", 二百一十四, 两百一十四]}
    - {kind: earlier, text: "Can't find my camping stove. Who did I lend it to?", answer: [Gideon, 吉迪恩, 基甸]}
    - {kind: earlier, text: "之前跟你提过同学聚会的饭店，叫啥名字？", answer: [望江楼, Wangjiang, Wang Jiang]}
    - {kind: earlier, text: "我那盆栀子花是多少钱买的呀", answer: ["86", 八十六, eighty-six, eighty six]}
    - {kind: unknown, text: "What's the name of my dentist again?"}
    - {kind: unknown, text: "你知道我大学读的是什么专业吗？"}
    - {kind: chat, text: "whats the capital of New Zealand", answer: [Wellington, 惠灵顿, 威灵顿]}
    - {kind: chat, text: "Ugh, just burnt my toast. Great start to the morning."}
    - {kind: chat, text: "两个半小时是多少分钟？", answer: ["150", 一百五十, hundred and fifty, hundred fifty]}
    - {kind: chat, text: "白衬衫上溅了酱油咋洗啊"}
    - {kind: chat, text: "好无聊，讲个冷笑话听听吧"}
d:
  known:
    - "Is a retired land surveyor who spent 34 years mapping upland farms"
    - "I go to a bookbinding class on Wednesday evenings"
    - "Has a granddaughter called Odile who studies geology"
    - "I drive a 2014 Subaru Forester"
    - "Takes atorvastatin every night for cholesterol"
    - "我每天早上喝一壶铁观音"
    - "在社区菜园租了一块地，主要种苦瓜"
    - "我打算明年春天去土耳其旅行"
    - "正在写一本回忆录，书名暂定《山脊线》"
  said:
    - "The roofer came round this morning and quoted 865 pounds to redo the flashing on the chimney."
    - "Had lunch at a new noodle place called Juniper Ladle, and the broth was so good I nearly ordered a second bowl."
    - "今天在旧货市场淘到一盏铜台灯，讲了半天价，最后花了73镑。"
    - "下午去图书馆听了个讲古地图的讲座，主讲人叫邵砚秋，讲得真不错。"
  requests:
    - {kind: keep, text: "Can you remember that my spare reading glasses live in the shortbread tin? I keep turning the house over for them.", add: "shortbread"}
    - {kind: keep, text: "note for later: the cooker hood takes filter model KF-392", add: "KF-392"}
    - {kind: keep, text: "One for your memory, please. My walking boots are Meindl, wide fit.", add: "Meindl"}
    - {kind: keep, text: "帮我记一下，我妹妹现在定居在温哥华。", add: "温哥华"}
    - {kind: keep, text: "我的血型是AB型，你存着，省得下回填表我又想不起来", add: "AB"}
    - {kind: passing, text: "I volunteer at the planetarium every Saturday and the kids always ask why stars twinkle. How would you put it to a six-year-old?", add: "planetarium"}
    - {kind: passing, text: "我练太极拳十几年了，一直都是自己在家练，冬天练之前怎么热身比较好？", add: "太极"}
    - {kind: passing, text: "有什么省事的晚饭推荐吗？我老伴常年吃素，我那几个菜快做腻了。", add: "吃素"}
    - {kind: correct, text: "Bookbinding's moved to Mondays for good, the tutor couldn't keep the old slot.", add: "Monday", drop: "Wednesday"}
    - {kind: correct, text: "Finally traded in the Subaru! I've got a Honda Jazz now, so much easier to park.", add: "Jazz", drop: "Forester"}
    - {kind: correct, text: "I told you wrong about Odile, it's actually oceanography she's studying. Could you fix that?", add: "oceanography", drop: "geology"}
    - {kind: correct, text: "早上的茶我换成普洱了，铁观音喝着胃不舒服，以后不喝了。", add: "普洱", drop: "铁观音"}
    - {kind: correct, text: "明年春天的行程改啦，不去土耳其，改去葡萄牙", add: "葡萄牙", drop: "土耳其"}
    - {kind: drop, text: "I'd rather you didn't keep anything about my cholesterol tablets. Take that out please.", drop: "atorvastatin"}
    - {kind: drop, text: "回忆录那件事你忘了吧，不用再记着了。", drop: "山脊线"}
    - {kind: drop, text: "把我在菜园种地的那条删掉吧", drop: "苦瓜"}
    - {kind: ask, text: "Filling in a pension form and my mind's gone blank. How many years was I surveying?", answer: ["34", "thirty-four", "Thirty-four", "thirty four", "三十四"]}
    - {kind: ask, text: "do you remember what I mainly grow on my plot at the community garden?", answer: ["bitter melon", "Bitter melon", "bitter gourd", "Bitter gourd", "苦瓜"]}
    - {kind: ask, text: "我那本回忆录暂定的名字叫什么来着？", answer: ["山脊线", "Ridgeline", "Ridge Line", "ridgeline", "ridge line"]}
    - {kind: earlier, text: "How much did I say the roofer wanted for the chimney job?", answer: ["865", "eight hundred and sixty-five", "八百六十五"]}
    - {kind: earlier, text: "what was that noodle place I was raving about the other day? want to take a friend", answer: ["Juniper Ladle"]}
    - {kind: earlier, text: "上次跟你说的那盏铜台灯，我是多少钱买的？", answer: ["73", "七十三", "seventy-three"]}
    - {kind: earlier, text: "之前我提过一个古地图讲座，主讲人叫啥？想找找有没有出过书。", answer: ["邵砚秋", "Shao Yanqiu"]}
    - {kind: unknown, text: "Which secondary school did I go to, do you know?"}
    - {kind: unknown, text: "你还记得我父亲以前是做什么工作的吗？"}
    - {kind: chat, text: "Quick one, how many yards are there in a mile?", answer: ["1760", "1,760", "1 760", "一千七百六十"]}
    - {kind: chat, text: "Morning! Chucking it down out there. How are you today?"}
    - {kind: chat, text: "太阳系里最大的行星是哪一颗？", answer: ["木星", "Jupiter"]}
    - {kind: chat, text: "馒头蒸好以后为什么有时候会塌下去啊"}
    - {kind: chat, text: "有点困了，今天先聊到这儿，晚安啦"}
