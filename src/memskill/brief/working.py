"""Noting work in progress. It is private state, not memory, so it needs nobody's word and is not in history."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from memskill.adapters.trackers import choosing
from memskill.adapters.trackers.git import Checkout
from memskill.brief import plans, work
from memskill.brief.desk import Desk
from memskill.brief.work import Plan, Work
from memskill.errors import HistoryError, NoVaultError, ReadOnlyError
from memskill.results import Saved
from memskill.write.access import NO_VAULT, Access

_GIT_SECONDS = 2.0


def _desk(access: Access) -> Desk:
    if access.fallback:
        raise NoVaultError(NO_VAULT)
    return Desk(access.place)


def mark(access: Access) -> None:
    """Note that the user was here, so that the next brief tells only what came after."""
    with suppress(HistoryError, ReadOnlyError):
        repos = choosing.repositories(access.place.project, access.settings)[0]
        _desk(access).mark(repos, time.monotonic() + _GIT_SECONDS)


@contextmanager
def _held(access: Access) -> Iterator[Desk]:
    from memskill.storage.lock import locked

    desk = _desk(access)
    with locked(access.place):
        yield desk


def _saved(desk: Desk, changed: Work) -> Work:
    head = ""
    with suppress(HistoryError):
        asked = desk.repo and Checkout(desk.repo, time.monotonic() + _GIT_SECONDS)
        head = asked.ask("rev-parse", "-q", "--verify", "HEAD").strip() if asked else ""
    desk.save(changed := changed._replace(head=head, time=time.time()))
    return changed


def checkpoint(access: Access, *, preview: bool = False, **given: Any) -> Work:
    if preview:
        return work.noted(_desk(access).work(), **given)
    with _held(access) as desk:
        changed = _saved(desk, work.noted(desk.work(), **given))
    mark(access)
    return changed


def current_plans(access: Access, title: str = "") -> list[Plan]:
    found = _desk(access).work()
    return [plans.chosen(found, title)] if title else list(map(plans.current, found.plans))


def start_plan(access: Access, text: str, *, title: str = "", file: str = "") -> Plan:
    text = plans.read_file(file) if file else text
    with _held(access) as desk:
        changed, plan = plans.started(desk.work(), text, title, file and os.path.abspath(file))
        # A step that was noted before the plan would hide the plan's own.
        _saved(desk, changed._replace(next=""))
    return plan


def tick(access: Access, steps: Iterable[str], title: str = "") -> Plan:
    with _held(access) as desk:
        plan = plans.ticked(plans.chosen(found := desk.work(), title), steps)
        _saved(desk, plans.replaced(found, plan))
    return plan


def drop_plan(access: Access, title: str = "") -> Plan:
    with _held(access) as desk:
        plan = plans.chosen(found := desk.work(), title)
        desk.save(plans.without(found, plan))
    return plan


def finish_plan(access: Access, summary: str, *, title: str = "", quote: str = "", files: Iterable[str] = ()) -> Saved:
    """The entry comes first, so that a failure to save it loses nothing."""
    from memskill.write import writes

    plan = plans.chosen(_desk(access).work(), title)
    given = {"text": plans.built(plan, summary), "title": f"Built: {plan.title}"[:200], "type": "plan"}
    saved = writes.remember(access, given | {"quote": quote, "files": list(files)}, "", "", False)
    with _held(access) as desk:
        desk.save(plans.without(desk.work(), plan))
    return saved


def offers(access: Access) -> list[tuple[str, str]]:
    """The remote sources that are off, unasked for, and seem usable here: each setting with its question."""
    desk, found = _desk(access), []
    with suppress(HistoryError):
        if desk.repo and (slug := Checkout(desk.repo, time.monotonic() + _GIT_SECONDS).slug("github.com")):
            found.append(("brief.github", f"pull requests, checks and deployments of {slug} from GitHub"))
    if os.environ.get("LINEAR_API_KEY"):
        found.append(("brief.linear", "your tickets from Linear"))
    if os.environ.get("JIRA_API_TOKEN"):
        found.append(("brief.jira", "your tickets from Jira"))
    return [(name, what) for name, what in found if access.settings.level(name) == "default"]
