"""status."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from memskill.cli import sync, views
from memskill.cli.common import Run, command, personal_option
from memskill.results import Notice

_SEMANTIC = Notice(
    code="semantic-search",
    message="A vault of this size is searched better by meaning too. `memskill init` sets up a 23 MB local model.",
)
_PLURALS = {"status": "statuses", "person": "people", "feedback": "feedback", "user": "user"}


def _entries(found: dict[str, Any]) -> str:
    return views.count(found["entries"], "entry", "entries")


def _facts(found: dict[str, Any]) -> Iterator[tuple[str, str]]:
    types = ", ".join(views.count(count, name, _PLURALS.get(name, "")) for name, count in found["types"].items())
    yield "Vault", f"{views.tilde(found['vault'])} ({found['kind']})"
    yield "Holds", _entries(found) + (f": {types}" if types else "")
    yield "Policy", found["policy"]
    model = found["model"]
    yield "Search", f"keywords and {model['name']}" if model["ready"] else "keywords alone"
    if found["engine"] != "default":
        yield "Engine", found["engine"]
    if found["turns"]:
        yield "Turns", f"{found['turns']:,}, kept privately"
    yield "History", views.tilde(found["history"] or "none yet") if found["git"] else "off, as git is not on the PATH"
    if found["sync"]:
        yield "Sync", sync.fact(found["sync"])
    for other in found["others"]:
        yield other["kind"].capitalize(), f"{views.tilde(other['vault'])}, {_entries(other)}"


def _attention(found: dict[str, Any]) -> Iterator[str]:
    from memskill.setup.status import SMALL_BACKLOG

    if not found["initialised"]:
        yield "This vault was not set up on this machine, so hooks do not recall from it. To trust it: memskill init"
    if found["read_only"]:
        yield "A newer memskill wrote this vault, so it is read-only. Upgrade memskill."
    if found["model"]["name"] and not found["model"]["ready"]:
        yield f"The model {found['model']['name']} is not downloaded. To get it: memskill reindex"
    if (waiting := found["model"]["backlog"]) > SMALL_BACKLOG:
        yield f"{waiting:,} entries are searched by keywords alone until they are embedded. To do it: memskill reindex"
    if found["proposals"]:
        yield f"{views.count(found['proposals'], 'proposal')} waiting: memskill inbox"
    if found["uncommitted"]:
        yield "Not yet committed to the project, so your team does not have it:"
        yield from (f"  {path}" for path in found["uncommitted"])
    yield from (line for each in (found, *found["others"]) if each["sync"] for line in sync.attention(each))
    for root in found["missing_mounts"]:
        yield f"The mounted folder {root} is not there. To drop it: memskill mount --remove DIR"
    for each in (found, *found["others"]):
        folder = "" if each is found else f"{views.tilde(each['vault'])}/"
        yield from (
            f"{folder}{problem['path']}:{problem['line']}: {problem['message']}" for problem in each["problems"]
        )
    if found["hook_error"]:
        yield f"A hook failed: {found['hook_error']}"


@command("status")
@personal_option
def status(run: Run, personal: bool) -> None:
    """Show which vault is in use, what it holds, and what needs attention."""
    from memskill.setup.status import outgrew_keywords, report

    access = run.vault(personal=personal).access
    found = report(access)
    lines = [f"{views.dim(label.ljust(9))} {value}" for label, value in _facts(found)]
    attention = list(_attention(found))
    run.answer(
        found,
        [*lines, *([""] if attention else []), *attention],
        [_SEMANTIC] if outgrew_keywords(access, found["entries"]) else [],
    )
