"""Noting work in progress. It is private state, not memory, so it needs nobody's word and is not in history."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from memskill.brief import plans, work
from memskill.brief.desk import Desk
from memskill.brief.sources import choosing
from memskill.brief.sources.checkout import Checkout
from memskill.brief.work import Plan, Work
from memskill.errors import HistoryError, NoVaultError, ReadOnlyError
from memskill.results import Saved
from memskill.vault.reach import NO_VAULT, Reach

_GIT_SECONDS = 2.0


def _desk(reach: Reach) -> Desk:
    if reach.fallback:
        raise NoVaultError(NO_VAULT)
    return Desk(reach.place)


def mark(reach: Reach) -> None:
    """Note that the user was here, so that the next brief tells only what came after."""
    with suppress(HistoryError, ReadOnlyError):
        repos = choosing.repositories(reach.place.project, reach.settings)[0]
        _desk(reach).mark(repos, time.monotonic() + _GIT_SECONDS)


@contextmanager
def _held(reach: Reach) -> Iterator[Desk]:
    from memskill.storage.lock import locked

    desk = _desk(reach)
    with locked(reach.place):
        yield desk


def _saved(desk: Desk, changed: Work) -> Work:
    head = ""
    with suppress(HistoryError):
        asked = desk.repo and Checkout(desk.repo, time.monotonic() + _GIT_SECONDS)
        head = asked.ask("rev-parse", "-q", "--verify", "HEAD").strip() if asked else ""
    desk.save(changed := changed._replace(head=head, time=time.time()))
    return changed


def checkpoint(reach: Reach, *, preview: bool = False, **given: Any) -> Work:
    if preview:
        return work.noted(_desk(reach).work(), **given)
    with _held(reach) as desk:
        changed = _saved(desk, work.noted(desk.work(), **given))
    mark(reach)
    return changed


def current_plans(reach: Reach, title: str = "") -> list[Plan]:
    found = _desk(reach).work()
    return [plans.chosen(found, title)] if title else list(map(plans.current, found.plans))


def start_plan(reach: Reach, text: str, *, title: str = "", file: str = "") -> Plan:
    text = plans.read_file(file) if file else text
    with _held(reach) as desk:
        changed, plan = plans.started(desk.work(), text, title, file and os.path.abspath(file))
        # A step that was noted before the plan would hide the plan's own.
        _saved(desk, changed._replace(next=""))
    return plan


def tick(reach: Reach, steps: Iterable[str], title: str = "") -> Plan:
    with _held(reach) as desk:
        plan = plans.ticked(plans.chosen(found := desk.work(), title), steps)
        _saved(desk, plans.replaced(found, plan))
    return plan


def drop_plan(reach: Reach, title: str = "") -> Plan:
    with _held(reach) as desk:
        plan = plans.chosen(found := desk.work(), title)
        desk.save(plans.without(found, plan))
    return plan


def finish_plan(reach: Reach, summary: str, *, title: str = "", quote: str = "", files: Iterable[str] = ()) -> Saved:
    """The entry comes first, so that a failure to save it loses nothing."""
    from memskill.vault import writes

    plan = plans.chosen(_desk(reach).work(), title)
    given = {"text": plans.built(plan, summary), "title": f"Built: {plan.title}"[:200], "type": "plan"}
    saved = writes.remember(reach, given | {"quote": quote, "files": list(files)}, "", "", False)
    with _held(reach) as desk:
        desk.save(plans.without(desk.work(), plan))
    return saved


def offers(reach: Reach) -> list[tuple[str, str]]:
    """The remote sources that are off, unasked for, and seem usable here: each setting with its question."""
    desk, found = _desk(reach), []
    with suppress(HistoryError):
        if desk.repo and (slug := Checkout(desk.repo, time.monotonic() + _GIT_SECONDS).slug("github.com")):
            found.append(("brief.github", f"pull requests, checks and deployments of {slug} from GitHub"))
    if os.environ.get("LINEAR_API_KEY"):
        found.append(("brief.linear", "your tickets from Linear"))
    if os.environ.get("JIRA_API_TOKEN"):
        found.append(("brief.jira", "your tickets from Jira"))
    return [(name, what) for name, what in found if reach.settings.level(name) == "default"]
