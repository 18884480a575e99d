"""Keys, tokens and passwords in a text. A pattern is compiled only when the text holds a word that it needs."""

from __future__ import annotations

import re

from memskill.entry import Value
from memskill.text import passwords

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from memskill.entry import Entry

MASK = "[secret removed]"

# What it is, the words of which a match needs one, and the pattern.
_KNOWN = (
    (
        "private key",
        ("private key",),
        r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:(?!-----)[\s\S]){8,20000}-----END [A-Z0-9 ]*-----|(?:(?:[\s>]|\\n)+[A-Za-z0-9+/=]{16,})+)",
    ),
    ("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"gh[pousr]_[A-Za-z0-9]{20,}"),
    ("GitHub token", ("github_pat_",), r"github_pat_\w{22,}"),
    ("GitLab token", ("glpat-", "gldt-", "glrt-"), r"gl(?:pat|dt|rt)-[\w-]{20,}"),
    ("API key", ("sk-",), r"sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|(?:[a-z]+-)?[A-Za-z0-9]{20}[\w-]*)"),
    ("Stripe key", ("k_live_", "k_test_", "whsec_"), r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}"),
    ("Slack token", ("xox", "xapp-"), r"(?:xox[abeprs]|xapp)-\d[\w-]{10,}"),
    ("AWS key", ("akia", "asia"), r"(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    ("Google key", ("aiza", "ya29.", "gocspx-"), r"AIza[\w-]{30,}|ya29\.[\w-]{30,}|GOCSPX-[\w-]{20,}"),
    ("token", ("npm_", "hf_", "gsk_", "xai-"), r"(?:npm_|hf_|gsk_|xai-)[A-Za-z0-9]{30,}"),
    ("token", ("lin_api_", "dop_v1_", "shpat_", "sbp_"), r"(?:lin_api|dop_v1|shpat|sbp)_[A-Za-z0-9]{30,}"),
    ("token", ("pypi-a", "atatt", "dckr_pat_", "hvs."), r"(?:pypi-A|ATATT|dckr_pat_|hvs\.)[\w=-]{24,}"),
    ("memskill token", ("memskill_",), r"memskill_[0-9a-f]{64}"),
    ("token", ("sg.",), r"SG\.[\w-]{16,}\.[\w-]{16,}"),
    ("token", (":aa",), r"\d{8,10}:AA[\w-]{30,}"),
    ("private key", ("age-secret-key-",), r"AGE-SECRET-KEY-1[A-Z0-9]{40,}"),
    ("signed token", ("eyj",), r"eyJ[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]{8,}"),
    ("webhook", ("hooks.slack.com/",), r"(?<=hooks\.slack\.com/services/)\w+/\w+/\w{16,}"),
    ("webhook", ("/api/webhooks/",), r"(?<=/api/webhooks/)\d{15,}/[\w-]{30,}"),
)
# A colour code, raw or as logs spell it. It ends in a letter, which would make what follows the rest of a word.
_COLOUR = r"(?:\x1b|\^\[|\\(?:e|x1[bB]|033|u001[bB]))(?:\[[0-9;:?]{0,40}[A-Za-z]|\(B)"
# So do the escapes of a string and of a URL.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9][0-9A-Fa-f]))"
# How a vault's files spell these characters in a field. Read as it stands, `right%3B` would look like a password.
_ESCAPES = {"%25": "%", "%3B": ";", "%3E": ">", "%0A": "\n", "%2C": ",", "\\n": "\n", '\\"': '"', "\\\\": "\\"}
_IN_URL = r"://(?P<user>[^\s/:@]{0,100}):(?P<value>[^\s/]{1,200})@(?P<host>[\w\[][\w.-]*)"
_IN_HEADER = r"(?i)\b(?:bearer|authorization\W{1,4}(?:basic|token))\s+(?P<value>[\w.~+/=-]{16,})"
_NAMES = ("pass", "pwd", "secret", "token", "credential")
_KEY_NAME = r"key(?:_base)?[\"'`*]{0,2}(?:[ \t]*[=:]| (?:for|of|to|is|was))"
_ASSIGNED = (
    r"(?i)(?P<name>pass(?:word|wd|phrase)|[_-]p(?:ass|wd)|secret|token|credentials?"
    r"|(?:api|access|private|secret|account|auth|signing|encryption|master|licen[cs]e)[ _-]?key(?:_base)?)"
    r"[\"'`*]{0,2}(?:[ \t]*(?:=>|:=|[=:])\*{0,2}[ \t]*|(?: (?:for|of|to) [\w .-]{1,40}?)? (?:is|was):? )"
    r"[\"'`]?(?P<value>[^\s\"'`]{6,500})"
)
_STAND_IN = (
    r"(?i)[$<{%\[(:#@]|.*(?:\(|\[|\.\.\.|…|\*\*\*|xxx|://|placeholder|your[_-]|changeme|redacted)"
    r"|[.~]?/|[a-z_]\w*(?:\.[a-z_]\w*)+$|(?:my|the|db)?[_-]?(?:pass(?:word|wd)?|pwd|pw|secret|token)$"
)
_NAME_OF_A_THING = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{40}"
_FIELDS = ("title", "text", "summary", "details", "context", "source", "quote", "skill", "namespace", "author")


class Secret(Value):
    start: int
    end: int
    kind: str


def _is_random(value: str) -> bool:
    """Whether it changes between letters, capitals and digits more often than a name does."""
    changes = len(re.findall(r"(?=[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z])", value))
    return len(value) >= 16 and 5 * changes >= len(value) and (any(map(str.isdigit, value)) or 3 * changes > len(value))


def _assigned(text: str) -> Iterator[Secret]:
    for match in re.finditer(_ASSIGNED, text):
        name, value = match["name"].lower(), match["value"].rstrip(".,;)}")
        if re.match(_STAND_IN, value) or (name == "token" and re.fullmatch(_NAME_OF_A_THING, value)):
            continue
        is_password = "pass" in name or "pwd" in name
        if _is_random(value) or (is_password and passwords.is_mixed(value)):
            start = match.start("value")
            yield Secret(start=start, end=start + len(value), kind="password" if is_password else "key")


def _all(text: str) -> Iterator[Secret]:
    lower = text.lower()
    for kind, needed, pattern in _KNOWN:
        if any(map(lower.__contains__, needed)):
            for match in re.finditer(f"{_START}(?:{pattern})", text):
                yield Secret(start=match.start(), end=match.end(), kind=kind)
    if "://" in text and "@" in text:
        for match in re.finditer(_IN_URL, text):
            is_default = match["user"] == match["value"] and match["host"] in ("localhost", "127.0.0.1", "db")
            if not is_default and not re.match(_STAND_IN, match["value"]):
                yield Secret(start=match.start("value"), end=match.end("value"), kind="password in a URL")
    if "bearer" in lower or "authorization" in lower:
        for match in re.finditer(_IN_HEADER, text):
            if _is_random(match["value"]):
                yield Secret(start=match.start("value"), end=match.end("value"), kind="token")
    escapes = [escape for escape in _ESCAPES if escape in text]
    yield from _decoded(text, "|".join(map(re.escape, escapes)), _named) if escapes else _named(text)


def _named(text: str) -> Iterator[Secret]:
    """Those that only the words around them give away."""
    lower = text.lower()
    if any(word in lower for word in _NAMES) or ("key" in lower and re.search(_KEY_NAME, lower)):
        yield from _assigned(text)
    for start, end in passwords.find(text):
        yield Secret(start=start, end=end, kind="password")


def _decoded(text: str, code: str, finder: Callable[[str], Iterator[Secret]]) -> Iterator[Secret]:
    """What is found once each escape is its character and each other code is gone, at its place in the text."""
    found = list(finder(re.sub(code, lambda match: _ESCAPES.get(match[0], ""), text)))
    if not found:
        return
    from bisect import bisect_left, bisect_right

    starts, ends, removed = [], [], [0]
    for match in re.finditer(code, text):
        removed.append(removed[-1] + len(match[0]) - len(_ESCAPES.get(match[0], "")))
        starts.append(match.start() - removed[-2])
        ends.append(match.end() - removed[-1])
    for secret in found:
        before, within = removed[bisect_right(ends, secret.start)], removed[bisect_left(starts, secret.end)]
        yield secret._replace(start=secret.start + before, end=secret.end + within)


def _among_colours(text: str) -> Iterator[Secret]:
    """A code may stand between two words, or inside one, as when `grep` marks a match."""
    yield from _all(re.sub(_COLOUR, lambda code: " " * len(code[0]), text))
    yield from _decoded(text, _COLOUR, _all)


def find(text: str) -> list[Secret]:
    """In order, and none inside another."""
    is_coloured = any(code in text for code in ("\x1b", "^[", "\\e[", "\\x1", "\\033", "\\u001"))
    found: list[Secret] = []
    for secret in sorted(_among_colours(text) if is_coloured else _all(text), key=lambda each: (each.start, -each.end)):
        if found and secret.start < found[-1].end:
            found[-1] = found[-1]._replace(end=max(found[-1].end, secret.end))
        else:
            found.append(secret)
    return found


def mask(text: str) -> str:
    edges = [0, *(edge for secret in find(text) for edge in (secret.start, secret.end)), len(text)]
    return MASK.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def masked(entry: Entry) -> Entry:
    lists = {name: tuple(map(mask, getattr(entry, name))) for name in ("tags", "files")}
    links = tuple(link._replace(target=mask(link.target), note=mask(link.note)) for link in entry.links)
    texts = {name: mask(value) for name in _FIELDS if (value := getattr(entry, name))}
    return entry._replace(**texts, **lists, links=links)
