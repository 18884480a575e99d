"""Passwords, which have no shape of their own and are known by what stands before them."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    Span = tuple[int, int]

# A variable, a template's slot, a file, or a word that stands where the password would.
_STAND_IN = (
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

_SAID = r"""(?P<quote>["'`“‘*]{0,2})(?P<value>[^\s"'`“”‘’]{4,200}+)"""
_OF = r"(?: (?:for|of|to|on) [\w .@/-]{1,40}?)?"
_VERB = r"(?:'s|’s| (?:is|was|be|to|as))(?: (?:now|still|just|always|set|changed|reset|to)){0,3}:?"
_IN_PROSE = (
    (
        ("pass", "pw"),
        rf"(?i)(?<![a-z])(?:pass(?:word|wd|phrase|code)|(?<![a-z] )pass(?=:)|(?<![$/-])pwd?)[\"'`*]{{0,2}}"
        rf"(?:{_OF}(?P<link>{_VERB} | *+(?:=>|:=|[=:])\*{{0,2}} *+)|(?: [—–-])? ){_SAID}",
    ),
    (("password",), rf"(?i)(?<!\S){_SAID}[\"'`”’]? (?P<link>as|is) (?:the|my|our|your|its)(?: \w+)? password\b"),
    (
        ("/pass", "/ pass", "/pw", "credentials", "creds"),
        rf"(?i)\b(?:(?:user(?:name)?|login) ?/ ?{_NAME}|credentials|creds)(?P<link> are| is|:)? "
        rf"[\w.@-]{{1,60}} ?[/:] ?{_SAID}",
    ),
)


def _is_everyday(word: str) -> bool:
    from memskill.text.words import COMMON, STOP

    return word.lower() in STOP or word.lower() in COMMON


def is_mixed(value: str) -> bool:
    """Letters with a digit or a symbol, or digits alone, which no word of a sentence is."""
    value = value.rstrip("*_")
    if re.match(_STAND_IN, value) or re.fullmatch(_DESCRIPTION, value) or re.fullmatch("(?:[a-z]+|[A-Z]+)!+", value):
        return False
    return value.isdecimal() or bool(re.search(r"[^\W\d_]", value) and re.search(r"[\d!#$%&@^]", value))


def _argument(text: str, start: int, end: int, *, is_certain: bool = True) -> Iterator[Span]:
    """A command's word, less its quotes. Where it is not certain, the sentence may go on: "-a prints a warning"."""
    if text[start:end].startswith(("'", '"')) and text[end - 1] == text[start]:
        start, end, is_certain = start + 1, end - 1, True
    else:
        end = start + len(text[start:end].rstrip(".,:)*…"))
    value = text[start:end].strip("\"'")
    if len(value) < 3 or value[0] == "-" or re.match(_STAND_IN, value) or text[end : end + 1] == "…":
        return
    if is_certain or not (_is_everyday(value) or re.fullmatch(_LIKE_PROSE, value)):
        yield start, end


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


def _is_strong(value: str) -> bool:
    """Whether it is unlike the name of a database, which may well have a digit."""
    return is_mixed(value.strip("\"'.,")) and not re.fullmatch(r"[\d.:]+\W?|[a-z_-]+[\d_-]*[a-z_-]*\W?", value)


def _after_user(text: str, start: int, end: int, mark: str) -> Iterator[Span]:
    if text.startswith(("'", '"'), start) and text[end - 1] == text[start]:
        start, end = start + 1, end - 1
    if (at := text.find(mark, start, end)) >= 0:
        yield from _argument(text, at + 1, end)


def _is_asking(text: str, at: int) -> bool:
    return re.search(_ASKING, text[max(0, at - 200) : at].rpartition("\n")[2]) is not None


def _in_commands(text: str, lower: str) -> Iterator[Span]:
    for programs, options in _PROGRAMS.items() if " -" in text or "\n-" in text or "mysqladmin" in lower else ():
        for program in (name for name in programs.split() if f"{name} " in lower or f"{name}.exe" in lower):
            for called in re.finditer(rf"(?i){program}(?<![\w-]{program})(?:\.exe)?(?=\s)", text):
                yield from _after_program(text, called.end(), program, options.split())
    for needed, pattern in _IN_ANY_COMMAND:
        if any(map(lower.__contains__, needed)):
            for match in re.finditer(pattern, text):
                option, (start, end) = match.groupdict().get("option"), match.span("value")
                is_spaced = bool(option) and text[start - 1] != "="
                if option and (option.startswith("--no-") or "ask-" in option or match["value"].startswith("pass:")):
                    continue
                if is_spaced and _is_asking(text, match.start()) and not _is_strong(match["value"]):
                    continue
                yield from _argument(text, start, end, is_certain=not is_spaced)


def _is_told(value: str, link: str, *, is_quoted: bool) -> bool:
    """Whether this is the password itself. `link` is what joins it to the word "password", such as "is" or a colon."""
    if re.match(_STAND_IN, value) or len(value) < (4 if link and value.isdecimal() else 6):
        return False
    if value.isalpha():
        # Unquoted, it is as in "the password is wrong". After a colon, it is as likely a form's label.
        return is_quoted and not link.startswith((":", "=")) and not _is_everyday(value) and not value.endswith("ed")
    if not link:
        return is_mixed(value) and "/" not in value and "=" not in value
    parts = value.split("-")
    return is_mixed(value) or (len(parts) > 3 and all(map(str.isalpha, parts)) and sum(map(_is_everyday, parts)) < 2)


def _in_prose(text: str, lower: str) -> Iterator[Span]:
    for needed, pattern in _IN_PROSE:
        for match in re.finditer(pattern, text) if any(map(lower.__contains__, needed)) else ():
            value = match["value"].rstrip(".,;:?)}*")
            start, end = match.start("value"), match.start("value") + len(value)
            is_quoted = match["quote"] in ('"', "'", "“", "‘") and text[end : end + 1] in "\"'”’"
            if _is_told(value, (match["link"] or "").strip(), is_quoted=is_quoted):
                yield start, end


def find(text: str) -> Iterator[Span]:
    for space in "\t\xa0\u202f":
        text = text.replace(space, " ")
    lower = text.lower()
    yield from _in_commands(text, lower)
    yield from _in_prose(text, lower)
