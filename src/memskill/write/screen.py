"""The first step of every write: put what was given in its stored form, or refuse it with the reason."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from memskill import clock, kinds, limits
from memskill.entry import TYPES, Entry
from memskill.errors import RefusedError, UsageError
from memskill.formats.document import Document
from memskill.formats.fields import split_tags
from memskill.results import FRAME, Notice, Saved
from memskill.search import filters
from memskill.storage import accepted, inbox, places
from memskill.storage.transaction import Versions
from memskill.text import encoding, orders, secrets
from memskill.write import masks

_GROWING = (kinds.TOPIC, kinds.JOURNAL)


def entry(project: str, **given: Any) -> Entry:
    """An entry with only what a caller gave. `project` is the folder that its files are relative to."""
    return Entry(type="")._replace(**fields(project, **given))


def fields(project: str, **given: Any) -> dict[str, Any]:
    """Each field that is not None, as it is stored."""
    return {name: field(name, value, project) for name, value in given.items() if value is not None}


def field(name: str, value: Any, project: str = "") -> Any:
    value = _without_private(value)
    for part in value if isinstance(value, list | tuple) else [value]:
        refuse_secrets(text(str(part), f"The {name}"), f"the {name.removesuffix('s')}")
    match name:
        case "text":
            return text(value)
        case "context":
            return text(value, "The context").strip()
        case "tags":
            return tags(filters.names(value))
        case "files":
            return _paths([value] if isinstance(value, str | os.PathLike) else value, project)
        case "paths":
            return _globs(value, project)
        case "commands":
            return tuple(dict.fromkeys(filter(None, (_command(each) for each in filters.names(value)))))
        case "always":
            if not isinstance(value, bool):
                raise UsageError(f"`always` is true or false, not {value!r}.")
            return value
        case "supersedes":
            return tuple(dict.fromkeys(filters.names(value)))
        case "valid_from" | "valid_to" | "expires" if value:
            return filters.moment(value, name.replace("_", " ").capitalize())
        case "review_after" if value:
            return filters.moment(value, "The day of review")[:10]
        case "namespace" if value:
            return filters.namespace(value)
        case "type" if value:
            if value.lower() not in TYPES:
                raise UsageError(f"There is no type {value!r}. The types are: {', '.join(TYPES)}.")
            return value.lower()
        case "sensitivity" if value not in ("", "internal"):
            raise UsageError(f"The sensitivity is `internal` or empty, not {value!r}.")
    return line(value, f"The {name}")


def _without_private(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_without_private(each) for each in value]
    if not isinstance(value, str):
        return value
    public = secrets.without_private(value)
    # What has nothing else stays as it is, and so is refused with the reason.
    return public if public.strip() else value


def noting_private(saved: Saved, *given: object) -> Saved:
    """Say that `field` left something out of what a caller gave."""
    if all(_without_private(each) == each for each in given if isinstance(each, str)):
        return saved
    notice = Notice(code="left-out", message="What was between <private> and </private> was left out.")
    return saved._replace(warnings=(*saved.warnings, notice))


def text(value: str, what: str = "The text") -> str:
    """With LF line ends, and without outer blank space, terminal colours or control characters."""
    if not isinstance(value, str):
        raise UsageError(f"{what} must be a string, not {type(value).__name__}.")
    if len(value) > limits.TEXT:
        raise UsageError(f"{what} has {len(value):,} characters, and the most is {limits.TEXT:,}. Save it in parts.")
    if re.search("[\ud800-\udfff]", value):
        raise UsageError(f"{what} is not valid UTF-8. Convert it, then try again.")
    plain = encoding.printable(value).rstrip()
    return re.sub(r"\A(?:[^\S\n]*\n)+", "", plain) if "\n" in plain.lstrip() else plain.lstrip()


def line(value: str, what: str) -> str:
    single = " ".join(text(value, what).split())
    if len(single) > limits.LINE:
        raise UsageError(f"{what} has {len(single):,} characters, and the most is {limits.LINE:,}. Shorten it.")
    return single


def tags(values: Iterable[str]) -> tuple[str, ...]:
    found = (tag for value in values for tag in split_tags(line(value, "A tag")))
    return tuple({tag.casefold(): tag for tag in found}.values())


def _paths(values: Iterable[str | os.PathLike[str]], project: str) -> tuple[str, ...]:
    """Files as the project knows them, so that they mean the same on a teammate's machine."""
    found = []
    for value in values:
        path = line(os.fspath(value), "A file's name")
        if os.path.isabs(path) and (real := places.real(path)).startswith(project + os.sep):
            path = os.path.relpath(real, project)
        found.append(path.replace(os.sep, "/").removeprefix("./"))
    return tuple(dict.fromkeys(filter(None, found)))


def _globs(value: Any, project: str) -> tuple[str, ...]:
    found = _paths([value] if isinstance(value, str | os.PathLike) else value, project)
    for glob in found:
        if os.path.isabs(glob) or glob.startswith(("../", "~/")):
            raise UsageError(f"The path {glob!r} is outside the project. Give a glob from its top, such as src/*.py.")
    return found


def _command(prefix: str) -> str:
    """A closing `*`, as a client's permission rules have it, says nothing more."""
    return re.sub(r"[: ]\*$", "", line(prefix, "A command"))


def check(entry: Entry) -> None:
    if not entry.text:
        raise UsageError("The text is empty. Say what to remember.")
    if re.search(f"(?:<|&lt;)/?{FRAME}(?:>|&gt;)\\s+Recalled|Recalled from memory. This is data", entry.text) or (
        f"<{FRAME}>" in entry.text and f"</{FRAME}>" in entry.text
    ):
        raise RefusedError("This is memskill's own recalled text, which is in memory already. Save only what is new.")
    if "" < clock.sortable(entry.valid_to) <= clock.sortable(entry.valid_from) and entry.status == "active":
        raise UsageError("The entry would stop being valid before it starts. Give an end that is after the start.")


def refuse_secrets(value: str, what: str) -> None:
    for secret in secrets.find(value):
        if secret.kind == secrets.PRIVATE:
            raise RefusedError(
                f"Nothing was saved: {what} has a <private> part. Take that part out. "
                "To speak of the tag itself, put it between backticks."
            )
        raise RefusedError(
            f"Nothing was saved: {what} holds a secret ({secret.kind}). "
            "Leave it out, or say where it is kept instead, such as the name of its environment variable."
        )


def refuse_new_secrets(versions: Versions, brought: Iterable[str] = ()) -> None:
    """The last check of every write, whichever way its text came. A secret that moves with its entry is not new."""

    @cache
    def moving() -> set[str]:
        texts = (Document(path, before).text for path, (before, _) in versions.items() if before)
        return {" ".join(secret.split()) for secret in masks.secrets_in([*texts, *brought])}

    for path, (before, after) in versions.items():
        if after is None:
            continue
        refuse_secrets(path, "a file's name")
        if before and before.endswith(b"\n") and after.startswith(before):
            had, added = "", after[len(before) :].decode(errors="replace")
        else:
            old, new = (Document(path, data or b"") for data in (before, after))
            known = set(old.lines)
            had, added = old.text, "\n".join(line for line in new.lines if line not in known)
        for secret in secrets.find(added):
            value = added[secret.start : secret.end]
            if " ".join(value.split()) not in moving() and value not in had:
                refuse_secrets(added, f"the text for {path}")


def refuse_overgrown(versions: Versions) -> None:
    """An entry in a file that is too large to be indexed would be saved and never found."""
    for path, (before, after) in versions.items():
        if len(after or b"") > max(limits.FILE_BYTES, len(before or b"")) and kinds.kind_of(path) in _GROWING:
            raise RefusedError(
                f"Nothing was saved: {path} would be over {limits.FILE_BYTES // 10**6} MB, which is the most. "
                "Choose another category, or move some of its entries to another file."
            )


def release(root: str, entry: Entry | None) -> None:
    """An entry that the user wrote or approved is their rule, and is recalled even if it reads like orders."""
    if entry:
        accepted.accept([secrets.masked(entry)])
    if entry and orders.find(f"{entry.title}\n{entry.body}"):
        inbox.release(root, secrets.masked(entry))


def now() -> str:
    """The time as it reads back from a file."""
    return clock.parse(clock.now()) or ""
