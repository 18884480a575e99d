"""Keys, tokens and passwords in a text. A pattern is compiled only when the text holds a word that it needs."""

from __future__ import annotations

import re

from memskill.entry import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from memskill.entry import Entry

    Span = tuple[int, int]

MASK = "[secret removed]"
PRIVATE = "<private> part"

# Alone between backticks, the tag is only spoken of.
_PRIVATE_TAG = r"(?i)(?<!`)</?private>|</?private>(?!`)"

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
_NAMES = ("passw", "passp", "_pass", "-pass", "pwd", "secret", "token", "credential")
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


def find(text: str) -> list[Secret]:
    """In order, and none inside another."""
    is_coloured = _has_any(text, ("\x1b", "^[", "\\e[", "\\x1", "\\033", "\\u001"))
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
    lists = {name: tuple(map(mask, getattr(entry, name))) for name in ("tags", "files", "paths", "commands")}
    links = tuple(link._replace(target=mask(link.target), note=mask(link.note)) for link in entry.links)
    texts = {name: mask(value) for name in _FIELDS if (value := getattr(entry, name))}
    return entry._replace(**texts, **lists, links=links)


def without_private(text: str) -> str:
    """A `<private>` that is never closed stays, since nothing says how much it was to hide."""
    kept, at = [], 0
    for start, end in sorted(_private_parts(text)[0]):
        if start >= at:
            kept.append(text[at:start].rstrip(" ") if text[end : end + 1] in " \n.,;" else text[at:start])
            at = end
    return "".join([*kept, text[at:]])


def _private_parts(text: str) -> tuple[list[Span], list[int]]:
    """Those that are closed, and where the others start."""
    closed: list[Span] = []
    opened: list[int] = []
    for tag in re.finditer(_PRIVATE_TAG, text) if "<" in text else ():
        if tag[0][1] != "/":
            opened.append(tag.start())
        elif opened:
            closed.append((opened.pop(), tag.end()))
    return closed, opened


def _private(text: str) -> Iterator[Secret]:
    """In a file, one that is never closed ends with its line, as it does in a title that was cut short."""
    spans, opened = _private_parts(text)
    rest = re.compile(r'.*?(?="?\r?$)', re.MULTILINE)
    end = 0
    for start in opened:
        if start >= end and (match := rest.match(text, start)):
            spans.append((start, end := match.end()))
    return (Secret(start=start, end=end, kind=PRIVATE) for start, end in spans)


def _has_any(text: str, words: tuple[str, ...]) -> bool:
    for word in words:  # noqa: SIM110 - `any` takes twice as long, and each file that is indexed comes here forty times
        if word in text:
            return True
    return False


def _all(text: str) -> Iterator[Secret]:
    lower = text.lower()
    if "<private>" in lower:
        yield from _private(text)
    for kind, needed, pattern in _KNOWN:
        if _has_any(lower, needed):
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


def _among_colours(text: str) -> Iterator[Secret]:
    """A code may stand between two words, or inside one, as when `grep` marks a match."""
    yield from _all(re.sub(_COLOUR, lambda code: " " * len(code[0]), text))
    yield from _decoded(text, _COLOUR, _all)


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


def _named(text: str) -> Iterator[Secret]:
    """Those that only the words around them give away."""
    lower = text.lower()
    if _has_any(lower, _NAMES) or ("key" in lower and re.search(_KEY_NAME, lower)):
        yield from _assigned(text)
    for start, end in _passwords(text):
        yield Secret(start=start, end=end, kind="password")


def _assigned(text: str) -> Iterator[Secret]:
    for match in re.finditer(_ASSIGNED, text):
        name, value = match["name"].lower(), match["value"].rstrip(".,;)}")
        if re.match(_STAND_IN, value) or (name == "token" and re.fullmatch(_NAME_OF_A_THING, value)):
            continue
        is_password = "pass" in name or "pwd" in name
        if _is_random(value) or (is_password and _is_mixed(value)):
            start = match.start("value")
            yield Secret(start=start, end=start + len(value), kind="password" if is_password else "key")


def _is_random(value: str) -> bool:
    """Whether it changes between letters, capitals and digits more often than a name does."""
    changes = len(re.findall(r"(?=[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z])", value))
    return len(value) >= 16 and 5 * changes >= len(value) and (any(map(str.isdigit, value)) or 3 * changes > len(value))


# Passwords have no shape of their own, and are known by what stands before them.

# A variable, a template's slot, a file, or a word that stands where the password would.
_PASSWORD_STAND_IN = (
    r"[<{\[(]|\$(?:[A-Za-z_{(]|\d$)|%(?:\w+%|s$|[{(])|[#@]\{|[.~]{0,2}/|(?:env|file|fd):|[A-Z_]+$|\W*$"
    r"|(?i:.*(?:\.\.\.|…|\*\*\*|xxx|://|\]\(|\]\]|placeholder|your[_-]|changeme|redacted)"
    r"|[a-z_-]*(?:pass(?:word|wd|phrase)?|pwd?|secret|token)(?:[_-]?here)?$"
    r"|(?:postgres|root|admin|guest|test|example|changeit|true|false|null|nil|none|string|stdin)$)"
)
# What is said about a password, and has a digit or a symbol all the same.
_DESCRIPTION = (
    r"(?i)(?:[a-z0-9]+-)+[a-z]+ed|(?:argon|base|sha|md|pbkdf|utf|aes|rsa|oauth|iso|rfc)-?\d+[a-z]*|\d+(?:-[a-z]+)+"
    r"|1password(?:-\w+)?|[\w.+-]+@[a-z][\w-]*(?:\.[a-z]{2,})+|[a-z_][\w/-]*(?:\.[a-z_][\w-]*)+|.*[(\[].*"
)

# The programs, and the options of theirs that take a password. `-p+` takes it only with no space between.
_PROGRAMS = {
    "mysql mysqldump mysqladmin mysqlimport mysqlsh mysqlcheck mariadb mariadb-dump 7z 7za rar unrar": "-p+",
    "sshpass login mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh cypher-shell rabbitmqadmin": "-p",
    "sqlcmd bcp osql isql zip unzip ipmitool mosquitto_pub mosquitto_sub": "-P",
    "redis-cli redis-benchmark valkey-cli": "-a",
    "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd add-generic-password": "-w",
    "ssh-keygen": "-N -P",
    "openssl": "-k",
    "plink pscp putty": "-pw",
    "mysqladmin": "password",
    "curl": "-u -U --user --proxy-user",
    "http https xh": "-a --auth",
    "lftp": "-u",
    "smbclient rpcclient": "-U --user",
}
# Where the option takes the user's name first, what parts the two.
_AFTER_USER = {"curl": ":", "http": ":", "https": ":", "xh": ":", "lftp": ",", "smbclient": "%", "rpcclient": "%"}
# These have long options with one dash, so `-keyout` is no `-k`.
_ONE_DASH = ("openssl", "login")
# With these, `--password` asks for one, and the next word is a database.
_ASKING = r"\b(?:psql|pg_\w+|mysql\w*|mariadb)\b"
# As in `docker run --name mysql -p3306:3306`.
_PORTS = r"[\d.:]+:\d+(?:/\w+)?\W?"
_LIKE_PROSE = r"(?i)[a-z-]+(?:s|ed|ing|ly)|flag|switch|[a-z]+-[a-z]+"
# Another clause, or another program that has a `-p` of its own.
_ENDS = ("then", "and", "or", "but", "ssh", "scp", "rsync", "mkdir")
_MOST_WORDS = 60

_GAP = r"(?: |\\\r?\n)++"
_WORD = r"""(?:"[^"\n]{0,200}+"|'[^'\n]{0,200}+'|\\\S|[^\s"'`|;&\\]|&(?=\w)){1,200}+"""
_VALUE = rf"(?P<value>{_WORD})"
_NAME = r"(?:pass(?:word|wd|phrase)?|pwd?)"
_PIPED = r"\b(?:echo|printf)(?:{gap}(?:-[ne]+|[\"']?%s(?:\\n|\s)?[\"']?))?{gap}{value}(?:{gap})?\|"
_READER = r"(?:--(?:password-)?stdin|--passphrase-fd|\bsudo -\w*S|\bchpasswd|\bkinit)\b"
# The words of which a match needs one, and the pattern.
_IN_ANY_COMMAND = (
    (
        ("-pass", ".pass", "storepass", "keypass", "newpass", "-pw"),
        rf"(?i)(?<![\w-])(?P<option>--?(?:[a-z]{{1,20}}[-.]){{0,3}}(?:(?:src|dest)?(?:store|key)|new)?{_NAME})"
        rf"(?:=|{_GAP}){_VALUE}",
    ),
    (
        ("password=", "passwd=", "pass=", "pwd=", "_auth="),
        rf"\b[A-Z0-9_]{{0,40}}(?:PASSWORD|PASSWD|_PASS|SSHPASS|MYSQL_PWD|CLI_AUTH)={_VALUE}",
    ),
    (("pass:",), rf"-(?:pass(?:in|out|word)?|[a-z]{{1,3}}-pass){_GAP}[\"']?pass:{_VALUE}"),
    (
        ("stdin", "-fd", "sudo -", "chpasswd", "kinit"),
        _PIPED.format(gap=_GAP, value=_VALUE) + rf"(?:[^|;\n]|(?<=\\)\n){{0,200}}?{_READER}",
    ),
    (("<<<",), rf"{_READER}[^|;<\n]{{0,200}}<<<(?:{_GAP})?{_VALUE}"),
    (("htpasswd",), rf"\bhtpasswd{_GAP}-(?=\w*b)(?:\w*n\w*|\w+{_GAP}{_WORD}){_GAP}{_WORD}{_GAP}{_VALUE}"),
    (("rabbitmqctl",), rf"\brabbitmqctl{_GAP}(?:add_user|change_password){_GAP}{_WORD}{_GAP}{_VALUE}"),
    (("sqlplus",), rf"\bsqlplus(?:{_GAP}-\w+)?{_GAP}\w+/(?P<value>[^\s`]{{1,200}}(?=@)|[^\s`]{{1,200}})"),
    (("requirepass",), rf"\b(?P<option>requirepass){_GAP}{_VALUE}"),
    (
        ("identified", "password '", "securestring"),
        r"(?i)\b(?:identified(?: with \w+)? by|(?:with|encrypted|login) password|ConvertTo-SecureString(?: -String)?)"
        r""" (?P<value>'[^'\n]{1,200}'|"[^"\n]{1,200}")""",
    ),
)

_SPOKEN = r"""(?P<quote>["'`“‘*]{0,2})(?P<value>[^\s"'`“”‘’]{4,200}+)"""
_OF = r"(?: (?:for|of|to|on) [\w .@/-]{1,40}?)?"
_VERB = r"(?:'s|’s| (?:is|was|be|to|as))(?: (?:now|still|just|always|set|changed|reset|to)){0,3}:?"
_IN_PROSE = (
    (
        ("pass", "pw"),
        rf"(?i)(?<![a-z])(?:pass(?:word|wd|phrase|code)|(?<![a-z] )pass(?=:)|(?<![$/-])pwd?)[\"'`*]{{0,2}}"
        rf"(?:{_OF}(?P<link>{_VERB} | *+(?:=>|:=|[=:])\*{{0,2}} *+)|(?: [—–-])? ){_SPOKEN}",
    ),
    (("password",), rf"(?i)(?<!\S){_SPOKEN}[\"'`”’]? (?P<link>as|is) (?:the|my|our|your|its)(?: \w+)? password\b"),
    (
        ("/pass", "/ pass", "/pw", "credentials", "creds"),
        rf"(?i)\b(?:(?:user(?:name)?|login) ?/ ?{_NAME}|credentials|creds)(?P<link> are| is|:)? "
        rf"[\w.@-]{{1,60}} ?[/:] ?{_SPOKEN}",
    ),
)


def _passwords(text: str) -> Iterator[Span]:
    for space in "\t\xa0\u202f":
        text = text.replace(space, " ")
    lower = text.lower()
    yield from _in_commands(text, lower)
    yield from _in_prose(text, lower)


def _in_commands(text: str, lower: str) -> Iterator[Span]:
    if " -" in text or "\n-" in text or "mysqladmin" in lower:
        for programs, options in _PROGRAMS.items():
            for program in filter(lower.__contains__, programs.split()):
                if f"{program} " not in lower and f"{program}.exe" not in lower:
                    continue
                for called in re.finditer(rf"(?i){program}(?<![\w-]{program})(?:\.exe)?(?=\s)", text):
                    yield from _after_program(text, called.end(), program, options.split())
    for match in _matches(_IN_ANY_COMMAND, text, lower):
        option, (start, end) = match.groupdict().get("option"), match.span("value")
        is_spaced = bool(option) and text[start - 1] != "="
        if option and (option.startswith("--no-") or "ask-" in option or match["value"].startswith("pass:")):
            continue
        if is_spaced and _is_asking(text, match.start()) and not _is_strong(match["value"]):
            continue
        yield from _argument(text, start, end, is_certain=not is_spaced)


def _in_prose(text: str, lower: str) -> Iterator[Span]:
    for match in _matches(_IN_PROSE, text, lower):
        value = match["value"].rstrip(".,;:?)}*")
        start, end = match.start("value"), match.start("value") + len(value)
        is_quoted = match["quote"] in ('"', "'", "“", "‘") and text[end : end + 1] in "\"'”’"
        if _is_password(value, (match["link"] or "").strip(), is_quoted=is_quoted):
            yield start, end


def _matches(patterns: tuple[tuple[tuple[str, ...], str], ...], text: str, lower: str) -> Iterator[re.Match[str]]:
    for needed, pattern in patterns:
        if _has_any(lower, needed):
            yield from re.finditer(pattern, text)


def _after_program(text: str, at: int, program: str, options: list[str]) -> Iterator[Span]:
    words = list(_words_after(text, at, program))
    for word, following in zip(words, [*words[1:], None], strict=False):
        for option in options:
            name = option.removesuffix("+")
            # Short options may be joined, as in `curl -su`.
            is_among = program in ("curl", "zip") and re.fullmatch(f"-[a-zA-Z]+{name[1:]}", word["value"])
            if following and (word["value"] == name or is_among):
                start, end = following.span("value")
                # `mysql -p shop` names a database, though people do put a password there by mistake.
                if name != option and not _is_strong(following["value"]):
                    continue
            elif word["value"].startswith(name if len(name) == 2 else f"{name}=") and word["value"] != name:
                start, end = word.span("value")
                start += len(name) + text.startswith("=", start + len(name))
                if program in _ONE_DASH and not _is_strong(text[start:end]):
                    continue
            else:
                continue
            if program in _AFTER_USER:
                yield from _after_user(text, start, end, _AFTER_USER[program])
            elif not re.fullmatch(_PORTS, text[start:end]):
                yield from _argument(text, start, end, is_certain=start < word.end())


def _words_after(text: str, at: int, program: str) -> Iterator[re.Match[str]]:
    """The rest of a command: up to its end, or to that of the clause that mentions it."""
    following = re.compile(_GAP + _VALUE)
    for _ in range(_MOST_WORDS):
        word = following.match(text, at)
        if not word or word["value"] in _ENDS:
            return
        yield word
        # Where the program is named again, the rest is read from there.
        if word["value"].endswith((".", ",")) or word["value"].lower() == program:
            return
        at = word.end()


def _after_user(text: str, start: int, end: int, mark: str) -> Iterator[Span]:
    if text.startswith(("'", '"'), start) and text[end - 1] == text[start]:
        start, end = start + 1, end - 1
    if (at := text.find(mark, start, end)) >= 0:
        yield from _argument(text, at + 1, end)


def _argument(text: str, start: int, end: int, *, is_certain: bool = True) -> Iterator[Span]:
    """A command's word, less its quotes. Where it is not certain, the sentence may go on: "-a prints a warning"."""
    if text[start:end].startswith(("'", '"')) and text[end - 1] == text[start]:
        start, end, is_certain = start + 1, end - 1, True
    else:
        end = start + len(text[start:end].rstrip(".,:)*…"))
    value = text[start:end].strip("\"'")
    if len(value) < 3 or value[0] == "-" or re.match(_PASSWORD_STAND_IN, value) or text[end : end + 1] == "…":
        return
    if is_certain or not (_is_everyday(value) or re.fullmatch(_LIKE_PROSE, value)):
        yield start, end


def _is_asking(text: str, at: int) -> bool:
    return re.search(_ASKING, text[max(0, at - 200) : at].rpartition("\n")[2]) is not None


def _is_password(value: str, link: str, *, is_quoted: bool) -> bool:
    """Whether this is the password itself. `link` is what joins it to the word "password", such as "is" or a colon."""
    if re.match(_PASSWORD_STAND_IN, value) or len(value) < (4 if link and value.isdecimal() else 6):
        return False
    if value.isalpha():
        # Unquoted, it is as in "the password is wrong". After a colon, it is as likely a form's label.
        return is_quoted and not link.startswith((":", "=")) and not _is_everyday(value) and not value.endswith("ed")
    if not link:
        return _is_mixed(value) and "/" not in value and "=" not in value
    parts = value.split("-")
    return _is_mixed(value) or (len(parts) > 3 and all(map(str.isalpha, parts)) and sum(map(_is_everyday, parts)) < 2)


def _is_strong(value: str) -> bool:
    """Whether it is unlike the name of a database, which may well have a digit."""
    return _is_mixed(value.strip("\"'.,")) and not re.fullmatch(r"[\d.:]+\W?|[a-z_-]+[\d_-]*[a-z_-]*\W?", value)


def _is_mixed(value: str) -> bool:
    """Letters with a digit or a symbol, or digits alone, which no word of a sentence is."""
    value = value.rstrip("*_")
    if (
        re.match(_PASSWORD_STAND_IN, value)
        or re.fullmatch(_DESCRIPTION, value)
        or re.fullmatch("(?:[a-z]+|[A-Z]+)!+", value)
    ):
        return False
    return value.isdecimal() or bool(re.search(r"[^\W\d_]", value) and re.search(r"[\d!#$%&@^]", value))


def _is_everyday(word: str) -> bool:
    from memskill.text.terms import COMMON, STOP

    return word.lower() in STOP or word.lower() in COMMON


def has_mask(data: bytes | None) -> bool:
    return data is not None and MASK.encode() in data.replace(b"\0", b"")
