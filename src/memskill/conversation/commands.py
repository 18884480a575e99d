"""What an agent's commands show: a failure that was then fixed, and pull requests opened, merged or closed."""

from __future__ import annotations

import re

from memskill.conversation.statements import FIX, PULL_REQUEST, Statement
from memskill.entry import Entry, lead
from memskill.text import prose, secrets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    Failure = dict[str, Any]

# That one of these fails is an answer, and no fault.
_LOOKING = (
    r"(?:ls|cat|cd|find|grep|rg|head|tail|sed|which|type|test|echo|stat|wc|diff|memskill|git (?:diff|log|show))\b"
)
# What changes the setting in which a command runs.
_MENDING = (
    r"\b(?:install|add|ci|sync|rebuild|generate|migrate|clean|prune|upgrade|update|login|up|start|restart"
    r"|use|init|tidy)\b|^(?:sudo )?(?:export|source|unset|chmod|chown|mkdir|rm|ln|cp|pkill|fuser|ulimit|createdb|\.) "
    r"|\bvenv\b|\bkill\b"
)
_SETTINGS_FILE = (
    r"(?i)(?:\.(?:toml|ya?ml|ini|cfg|conf|lock|mod|gradle)|config\.\w+|rc|package\.json|file)$|^\.env|^requirements"
)
# With one of these a command does less, so that it passes shows nothing.
_NARROWING = frozenset(
    ("-k", "-t", "-run", "--grep", "--filter", "--help", "-h", "--version", "--dry-run", "||", "--deselect", "--ignore")
)
_PULL_VERBS = {"create": "Opened", "merge": "Merged", "close": "Closed", "reopen": "Reopened"}
_MOST_FAILURES, _MOST_STEPS, _LONGEST = 3, 4, 300
# After so many other steps, a success is no longer that failure's fix.
_PATIENCE = 15


def _bare(command: str) -> str:
    """Without the change of folder before it, and the trimming of its output after it."""
    command = re.sub(r"^\s*cd \S+\s*(?:&&|;)|\s2>&1|\|\s*(?:tail|head|grep|tee)\b.*$", "", command)
    return secrets.mask(" ".join(command.split()))


def _varies(failed: str, command: str) -> bool:
    """Whether a command does the work of the one that failed, in another way."""
    old, new = failed.split(), command.split()
    if old[1:] and old[1:] == new[1:]:
        return not re.match(_LOOKING, command)
    rest, added = iter(new), [word for word in new if word not in old]
    is_changed = new[0] != old[0] or any(word.startswith("--") for word in added)
    return (
        all(word in rest for word in old)
        and is_changed
        and _NARROWING.isdisjoint(word.partition("=")[0] for word in added)
    )


def _fix(failure: Failure, command: str) -> Statement | None:
    steps, is_same = failure["steps"], command == failure["command"]
    named = any(word in failure["error"] for step in steps for word in re.findall(r"[\w@/.-]{3,}", step)[2:])
    # Code was edited meanwhile, and that is the likelier cure. It is ordinary work, and no lesson.
    if (failure["edited"] and not named) or (is_same and not steps):
        return None
    after = f" after {', then '.join(steps)}" if steps else ""
    how = "" if is_same else f" as `{command}`"
    text = f"`{failure['command']}` failed with: {failure['error']}\nIt worked{how}{after}."
    return Statement(kind=FIX, text=text, title=lead(f"{lead(failure['command'], 30)} fails: {failure['error']}", 90))


def is_fix(entry: Entry) -> bool:
    """Whether `_fix` wrote this candidate."""
    return not entry.quote and re.match(r"`.+` failed with: .*\nIt worked", entry.text) is not None


def follow(
    failures: Sequence[Failure], command: str, error: str, edits: Sequence[str]
) -> tuple[list[Failure], list[Statement]]:
    """Take one step of the agent's: the failures that still wait for a fix, and the fixes that it completes."""
    command = _bare(command) if len(command) <= _LONGEST and "\n" not in command.strip() else ""
    names = [path.replace("\\", "/").rpartition("/")[2] for path in edits]
    steps = [f"a change to `{name}`" for name in names if re.search(_SETTINGS_FILE, name)]
    edited = len(steps) < len(names)
    if command and not error and re.search(_MENDING, command) and not command.startswith(("git add", "git commit")):
        steps.append(f"`{command}`")
    waiting, found = [], []
    for failure in failures:
        if command and not error and (command == failure["command"] or _varies(failure["command"], command)):
            if fix := _fix(failure, command):
                found.append(fix)
        elif failure["age"] < _PATIENCE and not (error and command == failure["command"]):
            later = list(dict.fromkeys([*failure["steps"], *steps]))[-_MOST_STEPS:]
            waiting.append(failure | {"steps": later, "edited": failure["edited"] or edited, "age": failure["age"] + 1})
    lines = prose.telling_lines(secrets.mask(error)) if command and error and not re.match(_LOOKING, command) else []
    if lines:
        message = " ".join(lines[:2])[:_LONGEST]
        waiting.append({"command": command, "error": message, "steps": [], "edited": False, "age": 0})
    return waiting[-_MOST_FAILURES:], found


def pull_requests(command: str, output: str) -> list[Statement]:
    """From a command that worked."""
    called = re.search(r"(?:^|&&|;|\n)[^\S\n]*gh pr (create|merge|close|reopen)\b([^\n]*)", command)
    if not called or re.search(r"--(?:help|dry-run|auto|disable-auto|web)\b", called[2]):
        return []
    verb, arguments = called.groups()
    address = re.search(r"https://\S+/pull/(\d+)", output if verb == "create" else arguments)
    number = address
    if not address and verb != "create":
        number = re.match(r" #?(\d+)\b", arguments) or re.search(r"#(\d+)", output)
    if not number:
        return []
    title = re.search(r"""(?:--title[ =]|-t )(["'])(.{1,150}?)\1""", arguments)
    text = f"{_PULL_VERBS[verb]} pull request #{number[1]}" + (f": {title[2]}" if title else "")
    whole = f"{text} ({address[0]})." if address else f"{text}."
    return [Statement(kind=PULL_REQUEST, title=secrets.mask(text), text=secrets.mask(whole))]
