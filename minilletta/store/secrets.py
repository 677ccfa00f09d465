"""The shapes of credentials, most of them from detect-secrets, and of the words around one."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple

from minilletta.core.markup import ERASED
from minilletta.core.words import STOP_WORDS
from minilletta.store.memory.repository import Change

# Left out: the entropy detectors, which take hashes for keys, and formats that words can match.
DETECTORS = {
    "aws": "AWSKeyDetector",
    "azure_storage_key": "AzureStorageKeyDetector",
    "discord": "DiscordBotTokenDetector",
    "github_token": "GitHubTokenDetector",
    "gitlab_token": "GitLabTokenDetector",
    "jwt": "JwtTokenDetector",
    "mailchimp": "MailchimpDetector",
    "pypi_token": "PypiTokenDetector",
    "sendgrid": "SendGridDetector",
    "slack": "SlackDetector",
    "square_oauth": "SquareOAuthDetector",
    "stripe": "StripeDetector",
    "telegram_token": "TelegramBotTokenDetector",
    "twilio": "TwilioKeyDetector",
}
MORE_FORMATS = {
    "API key": r"\bsk-(?=[\w-]*[A-Za-z0-9]{16})[\w-]{20,}",  # OpenAI, Anthropic and many others
    "GitHub Token": r"\bgithub_pat_\w{22,}",
    "Google API key": r"\bAIza[\w-]{35}",
    "Hugging Face token": r"\bhf_[A-Za-z0-9]{30,}",
    "npm token": r"\bnpm_[A-Za-z0-9]{36}",
}
PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
    r"(?:.{0,8000}?-----END [A-Z0-9 ]{0,40}-----|[\s\w+/=]*)",
    re.DOTALL | re.ASCII,
)
LONG_WORD = re.compile(r"[!-~]{20,}")
REST_OF_TOKEN = re.compile(r"(?:\.?[\w+/=-])*", re.ASCII)
WINDOW = 1_000

OF_WHAT = r"(?: (?:for|of|to|on|at|in)(?: [\w.@'’-]{1,40}(?<!\.)){1,4}?)?"
IS = (
    r"""(?:['’]s |["'*`]{0,2} {0,3}(?:[:=：]"""
    r"|(?:就|还|现在)?(?:是|为|(?:改|换|设置?)[成为]了?)[:：]?"
    r"|(?<= )(?:(?:is |was |has been )?(?:changed|reset|set) to|is(?: now| still| just)?|was"
    r"|will be|[-–—]):? ))"
)
CHANGED = r"\b(?:changed?|reset|set|updated?) (?:[\w'’-]{1,20} ){1,4}?"  # "changed my wifi"
OPENING = r"""(?:\*\*)?[ \t]{0,8}["'`‘“「]?"""
CHARACTER = r"[!#-&(-_a-~À-ӿ０-９Ａ-Ｚａ-ｚ]"  # Chinese text has no space to end a value
VALUE = OPENING + rf"""(?P<value>(?<=["“「])\w[\w ]{{5,80}}(?=["”」])|{CHARACTER}{{4,}})"""
NUMBER = r"\d{4,12}|\d{3} \d{3}|\d\d?(?:[ -]\d\d?){2,7}"
DIGITS = OPENING + rf"(?P<value>{NUMBER})(?![a-z\d年]|[-.,]\w)"
SEVERAL_WORDS = r" ?(?P<value>(?!\w+ed )(?:[a-z]{3,20} ){3,23}[a-z]{3,20})"
A_QUALITY = re.compile(
    r"\w+(?:ed|[ai]ble|less|where|thing)|(?:in|un)?(?:correct|secure|valid|known|safe)|secret"
    r"|strong(?:er)?|longer|shorter|weaker|simple|complex|random|unique|private|different|missing"
    r"|optional|mandatory|necessary|important|temporary|forgotten|stolen|hidden|broken|working"
    r"|expiring|changing|obvious|enough|case-sensitive|weak|long|short|easy|hard|good|fine|okay"
    r"|wrong|right|same|here|there|gone|lost|blank|empty|none|null|true|false|only|just|also"
    r"|kept|sent|below|above|mine|yours|that|this|what|ready|text|string",
    re.IGNORECASE,
)
# Words that end a sentence and make no phrase: "blue horse river", but not "kept in a vault".
BARE_WORD = rf"(?!(?:{'|'.join(sorted(STOP_WORDS))}|not|never|always|too|\w+ly)\b)[a-z]{{3,20}}"
LAST_WORD = rf"(?!(?:{A_QUALITY.pattern})\b){BARE_WORD}"  # not "twelve letters long"
BARE_WORDS = rf"(?P<value>(?!\w+(?:ed|ing) )(?:{BARE_WORD} ){{2,7}}{LAST_WORD})(?=[.,;!]|$|\n)"
LETTERS_AND_DIGITS_NEXT = r"(?:(?<=[码碼令]) ?| )(?=[a-z@!]{3,40}\d{2})"  # "password hunter22"
PASSWORD = (
    r"(?:pass(?:word|wd|phrase|code)|(?<![a-z])pw(?:d|(?! =))|_pass"
    r"|wi-?fi (?:pass|key)|密[码碼]|口令)"
)
KEY = r"(?:(?:api|access|secret|private)[ _-]?key|secret|token|密钥|秘钥|令牌)"
PIN = rf"(?:(?<![a-z])pin(?: code| number|码)?|{PASSWORD})"
# The label may also follow, as in "hunter22 is my wifi password".
IS_MY = r"(?: (?:is|as) (?:my|our|the) (?:[\w'’-]{1,20} ){0,3}?| ?就?是我[\w ]{0,10}?)"
ENDS = r"(?! (?!for |at |on |and |now)\w|\w)"  # "my password manager" is no password
FIRST = rf"(?<!{CHARACTER})(?P<value>{CHARACTER}{{4,80}})"
LABELLED = [
    (kind, re.compile(pattern, re.IGNORECASE))
    for kind, pattern in [
        ("PIN", rf"(?:{PIN}{OF_WHAT}{IS}|(?-i:\bPIN )|\bmy pin |密[码碼]){DIGITS}"),
        ("PIN", rf"{CHANGED}{PIN}{OF_WHAT} to {DIGITS}"),
        ("PIN", rf"(?<![\d.-])(?P<value>{NUMBER}){IS_MY}{PIN}{ENDS}"),
        ("password", rf"{PASSWORD}{OF_WHAT}{IS}{VALUE}"),
        ("password", rf"{CHANGED}{PASSWORD}{OF_WHAT} to {VALUE}"),
        ("password", rf"{FIRST}{IS_MY}{PASSWORD}{ENDS}"),
        ("password", rf"{PASSWORD}{LETTERS_AND_DIGITS_NEXT}{VALUE}"),
        ("password", rf"(?:pass|seed |recovery )phrase{IS}{SEVERAL_WORDS}"),
        ("password", rf"\b(?:my|our|wi-?fi) (?:\w{{1,20}} )?password{OF_WHAT} is {BARE_WORDS}"),
        ("password", r"://[^\s:/@]{0,99}:(?P<value>[^\s/@]{1,200})@"),
        ("key", rf"(?:{KEY}{OF_WHAT}{IS}|\bbearer ){VALUE}"),
    ]
]
NOT_THE_THING_ITSELF = re.compile(
    r"[<{\[(].*|\$[{(].*|\$[A-Z_]+|%\w+%|[A-Z]+(?:_[A-Z0-9]+)+|[*x.]+|pass(?:word)?"  # a stand-in
    r"|[~.]*/[\w.-]{1,20}/.*|\w+://.*|os\.environ.*|process\.env.*|1[Pp]assword.*"  # where it is
    r"|[\d+-]+-[a-z-]+|(?i:sha|aes|argon|base|pbkdf|md)-?\d{1,3}[a-z-]*"  # what it is like
)
# A plain word counts where it ends its clause, unless it says what a password is like.
END_OF_CLAUSE = re.compile(
    r"""["'`*)]*(?:[ \t]*(?:[\r\n,.;!(，。；！]|$)"""
    r"| (?:and|but|so|if|for|because|btw|by the way|in case)\b)"
)
CARD = re.compile(
    r"(?<![A-Za-z\d])(?<!\w[.-])(?:(?:[46]\d|5[1-5]|2[2-7]|35)(?:[ -]?\d){14}|3[47](?:[ -]?\d){13}"
    r"|62(?:[ -]?\d){17})(?![A-Za-z\d]|[.-]\w)",
    re.ASCII,
)
AS_ASCII = str.maketrans("０１２３４５６７８９－\u00a0\u202f\u3000", "0123456789-   ")
SHORTEST_KEY = 16
USUAL_PASSWORD = 6  # characters, at least
SAID_PLAINLY = re.compile(r"^://|(?: is |是 ?)\W?[^\W\d]\w*\W*$")


class Secret(NamedTuple):
    kind: str
    value: str


FindSecrets = Callable[[str], list[Secret]]


def issued_secrets(text: str) -> list[Secret]:
    """The credentials that their shape alone gives away."""
    found = [Secret("private key", match[0]) for match in PRIVATE_KEY.finditer(text)]
    numbers = (text[slice(*match.span())] for match in CARD.finditer(text.translate(AS_ASCII)))
    found += [Secret("card number", each) for each in numbers if _passes_luhn(each)]
    for word in LONG_WORD.findall(text):
        found += _in_word(word)
    return found


def could_be(kind: str, value: str, phrase: str, rest: str) -> bool:
    """Tell "the password is hunter2" from "the password is rotated monthly"."""
    if ERASED.fullmatch(value):
        return False
    if not value or NOT_THE_THING_ITSELF.fullmatch(value) or f"//{value}:" in phrase:
        return False  # the last is a default, as in postgres://postgres:postgres@localhost
    is_no_word = bool(re.search(r"\d|[!#$%&*@^+].", value))
    if kind == "key":
        return is_no_word and len(value) >= SHORTEST_KEY
    if len(value) < USUAL_PASSWORD and kind == "password" and not SAID_PLAINLY.search(phrase):
        return False  # code has many short values, as in `password: bytes` and `pwd = args`
    is_quoted = re.search(r"""^://|[="‘“「]|'(?!s )""", phrase)
    ends_clause = END_OF_CLAUSE.match(phrase.rpartition(value)[2] + rest)
    is_a_quality = A_QUALITY.fullmatch(value.rstrip("!?:"))
    return bool(is_no_word or is_quoted or (ends_clause and not is_a_quality))


def added_secrets(change: Change, find: FindSecrets) -> list[str]:
    """Where a change adds a credential. One that is already there may be moved or removed."""
    old = "\n".join(
        f"{path}\n{change.before[path]}" for path in change.paths if path in change.before
    )
    old_lines = set(old.split("\n"))

    def new_in(text: str) -> Secret | None:
        added = find("\n".join(line for line in text.split("\n") if line not in old_lines))
        known = {secret.value for secret in find(old)} if added else set()
        return next((secret for secret in added if secret.value not in known), None)

    places = []
    for path in change.paths:
        text = change.after.get(path, "")
        if secret := new_in(path):
            places.append(f"A file's name seems to hold a credential ({secret.kind})")
        elif secret := new_in(text):
            line = text.count("\n", 0, text.find(secret.value.split("\n")[0])) + 1
            places.append(f"{path}: line {line} seems to hold a credential ({secret.kind})")
    # A commit message may quote the start of a credential that the commit removes.
    if not places and (secret := new_in(change.subject)) and secret.value not in old:
        places.append(f"The commit message seems to hold a credential ({secret.kind})")
    return places


def _passes_luhn(number: str) -> bool:
    """The last digit of a card's number is a checksum of the others."""
    digits = [int(each) for each in reversed(number) if each.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * each, 10)) for each in digits[1::2])) % 10 == 0


def _in_word(word: str) -> Iterator[Secret]:
    for kind, pattern in _formats():
        end = 0
        # Some patterns take quadratic time, so a huge word is read through overlapping windows.
        for start in range(0, len(word), WINDOW):
            while match := pattern.search(word, max(start, end), start + 2 * WINDOW):
                rest = REST_OF_TOKEN.match(word, match.end())
                end = rest.end() if rest else match.end()
                yield Secret(kind, word[match.start() : end])


@cache
def _formats() -> list[tuple[str, re.Pattern[str]]]:
    """Only the library's patterns are used: its scanner can send what it finds off to be tested.

    It is slow to import, and so is loaded only once a word is long enough to be a key.
    """
    formats = [(kind, re.compile(pattern, re.ASCII)) for kind, pattern in MORE_FORMATS.items()]
    for module, name in DETECTORS.items():
        detector = getattr(import_module(f"detect_secrets.plugins.{module}"), name)
        formats += [(detector.secret_type, pattern) for pattern in detector.denylist]
    return formats
