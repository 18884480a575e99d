"""An entry's triggers: the cue phrases in its context, its globs, and whether a command is one that it names."""

from __future__ import annotations

import re

from memskill import ids

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from memskill.entry import Entry

MOST_PHRASES = 12
_MOST_FORMS = 64
_MOST_COMMAND = 20_000
_LONGEST_GLOB = 1000
_MOST_NESTED = 16  # commands that start one another

# A heredoc's lines, a quoted string and a comment are text, whatever commands they name.
_HEREDOC = r"(?s)<<-?\s*(['\"]?)(\w+)\1([^\n]*).*?(?:\n[ \t]*\2(?=\s|$)|\Z)"
_WORD = r"""(?:[^\s;&|()`'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+"""
_TOKEN = rf"(?s)#[^\n]*|[;&|()`\n]|{_WORD}"
_BREAKS = frozenset(";&|()`\n")
_SHELLS = ("sh", "bash", "zsh", "pwsh", "powershell")
# What starts the command that follows it.
_STARTERS = ("sudo", "env", "time", "timeout", "nohup", "nice", "exec", "xargs", "npx", "bunx", "uvx")
_KEYWORDS = ("if", "then", "else", "do", "while", "!", "{")
_STARTING_PAIRS = ("run", "exec", "dlx", "-m")  # as the second word


def wording(entry: Entry) -> str:
    """Names what one entry says now. What is in view is known by this, so that an edited entry is offered again."""
    return ids.checksum(f"{entry.id}\n{entry.title}\n{entry.text}")


def phrases(context: str) -> list[str]:
    """Semicolons or lines keep them apart."""
    return list(dict.fromkeys(filter(None, map(str.strip, re.split(r"[;；\n]", context)))))


def joined(context: str, more: str) -> str:
    """A context with the phrases of another that it lacks, while there is room for them."""
    known = [phrase.casefold() for phrase in phrases(context)]
    new = [phrase for phrase in phrases(more) if phrase.casefold() not in known]
    return "; ".join([context, *new[: max(MOST_PHRASES - len(known), 0)]]) if context else more


def split_globs(text: str) -> list[str]:
    """At the commas that are outside braces."""
    return [glob for part in re.findall(r"(?:[^,{]|\{[^{}]*\}|\{)+", text) if (glob := part.strip(" \"'[]"))]


def glob_forms(glob: str) -> list[str]:
    """A glob as SQLite's GLOB reads it, which knows neither `{a,b}` nor that `**/` may be no folder at all."""
    forms = [glob.removeprefix("./").strip("/")] if len(glob) <= _LONGEST_GLOB else []
    done: list[str] = []
    while forms and len(done) < _MOST_FORMS:
        form = forms.pop()
        if found := re.search(r"\{([^{}]*,[^{}]*)\}|\*\*/", form):
            choices = found[1].split(",") if found[1] else ["", "*/"]
            forms += [form[: found.start()] + choice + form[found.end() :] for choice in choices]
        else:
            # Brackets are also part of names, such as `app/[id]/page.tsx`.
            done += [form.replace("[!", "[^"), form.replace("[", "[[]")]
    return list(dict.fromkeys(re.sub(r"\*+", "*", form) for form in done if form))


def program(prefix: str) -> str:
    """The name of a command's program, without its folder, ending or version: `pip3.12` is `pip`."""
    name = re.split(r"[/\\]", prefix.partition(" ")[0])[-1].casefold().removesuffix(".exe")
    return name.rstrip("0123456789.") or name


def commands_in(line: str, depth: int = 0) -> list[list[str]]:
    """The words of each command that a shell's line would run."""
    found: list[list[str]] = [[]]
    plain = re.sub(_HEREDOC, r"\3", line[:_MOST_COMMAND]).replace("\\\n", " ")
    for token in re.findall(_TOKEN, plain):
        if token in _BREAKS:
            found.append([])
        elif not token.startswith("#"):
            found[-1].append(token[1:-1] if token[0] == token[-1] and token[0] in "'\"" else token)
    return [inner for words in found for inner in _started(words, depth)]


def _started(words: list[str], depth: int) -> Iterator[list[str]]:
    """A command, and the one that it only starts, as in `sudo make` or `uv run pytest`."""
    at, is_inside = 0, False
    while at < len(words) and depth < _MOST_NESTED:
        word, name = words[at], program(words[at])
        is_option = is_inside and (word.startswith("-") or word[:1].isdigit())
        if is_option or word in _KEYWORDS or re.match(r"\w+=", word):
            at += 1
            continue
        yield words[at:]
        depth += 1
        after = words[at + 1] if at + 1 < len(words) else ""
        if name in _SHELLS and re.fullmatch(r"(?i)-\w*c|-command", after):
            yield from commands_in(" ".join(words[at + 2 :]), depth)
        elif name in _SHELLS and after:
            yield words[at + 1 :]
        if name not in _STARTERS and after not in _STARTING_PAIRS:
            return
        at, is_inside = at + (1 if name in _STARTERS else 2), True


def is_prefix(prefix: str, words: list[str]) -> bool:
    """Whether a command begins so. Options count wherever they stand: `git push origin --force` has `--force`."""
    _, *wanted = prefix.split()
    if program(prefix) != program(words[0]):
        return False
    options = {word.partition("=")[0] for word in words if word.startswith("-")}.union(words)
    # `-rf` is `-fr`, and `-r -f`.
    letters = {letter for word in words if re.fullmatch(r"-[A-Za-z]+", word) for letter in word}
    for option in (word for word in wanted if word.startswith("-")):
        if option not in options and not (re.fullmatch(r"-[A-Za-z]+", option) and letters.issuperset(option)):
            return False
    waiting = [word.strip("'\"") for word in wanted if not word.startswith("-")]
    for before, word in zip(words, words[1:], strict=False):  # noqa: RUF007 - a hook does without itertools
        if waiting and word == waiting[0]:
            del waiting[0]
        elif not word.startswith("-") and not before.startswith("-"):
            # It is no option's value, so the command goes another way.
            break
    return not waiting
