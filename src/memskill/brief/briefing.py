"""Making a brief: ask the sources, look at memory meanwhile, and at a start mend what has ended."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import suppress

from memskill import clock, messages
from memskill.adapters.trackers import choosing
from memskill.adapters.trackers.git import Checkout, Git, Merges
from memskill.adapters.trackers.source import BRANCH, RECENT_SECONDS, Gathering, Source
from memskill.brief import doubts, last, layout, plans, sections
from memskill.brief.desk import Desk
from memskill.brief.sections import Sections, Survey
from memskill.brief.work import Work
from memskill.entry import Entry
from memskill.errors import HistoryError, MemskillError, NoVaultError
from memskill.formats import contract
from memskill.results import Hit
from memskill.search import conflicts, library, offering, recall
from memskill.search.engine import NEVER
from memskill.search.filters import Filter
from memskill.search.shelf import Shelf
from memskill.storage import files, repository, sessions
from memskill.storage.repository import Repository
from memskill.text import claims, wording
from memskill.write import capture
from memskill.write.access import NO_VAULT, Access

# For all sources together.
HOOK_SECONDS, COMMAND_SECONDS = 2.0, 10.0
# Several conversations often start at once, and one answer serves them all.
_REUSE_SECONDS = 60
_MOST_KEPT_IN_MIND = 6
_MOST_OFFERED, _OFFERED_SECONDS = 3, 3 * 86400
# A prompt that has had no answer for this long was left in a window that closed.
_TURN_SECONDS = 1800
_CUE = (
    "memskill: as you work, note open threads and the next step: `remember` with work=checkpoint, or "
    '`memskill checkpoint --next "STEP" --thread "THREAD"`. `memskill resume` has this brief in full.'
)


def own_shelf(access: Access, deadline: float = NEVER) -> Shelf:
    if access.fallback:
        raise NoVaultError(NO_VAULT)
    return access.library([access.place] if os.path.isdir(access.place.root) else None, deadline=deadline).shelves[0]


def _memory_test(shelf: Shelf, repo: Repository) -> Callable[[str], bool]:
    """Whether a path that git reports is the vault's, or a folder of the vault's: saving memory is not open work."""
    within = os.path.relpath(shelf.place.root, repo.root).replace(os.sep, "/")
    if within.startswith(".."):
        return lambda _: False
    names = {*shelf.read(lambda index: index.blobs()), files.CONFIG}
    names |= {"", *(name.partition("/")[0] + "/" for name in names if "/" in name)}
    prefix = "" if within == "." else f"{within}/"
    paths = {prefix + name for name in names}
    # AGENTS.md is the vault's only until someone writes in it.
    given = {prefix + name: text for name, text in contract.files(shelf.layout.notes, shelf.layout.log).items()}

    def is_as_given(path: str) -> bool:
        full = os.path.join(repo.root, path)
        return files.is_readable(full) and files.read(full) == given[path].encode()

    return lambda path: path in paths or (path in given and is_as_given(path))


def survey(access: Access, *, session: str = "", hook_deadline: float = NEVER) -> Survey:
    """It only reads. With a deadline it is a hook's, and gives the sources less time."""
    in_hook, place = hook_deadline != NEVER, access.place
    shelf, desk = own_shelf(access, hook_deadline), Desk(place)
    # Indexing may have used up the hook's time for work, but not its time to live.
    seconds = min(HOOK_SECONDS, max(hook_deadline + 1 - time.monotonic(), 0.5)) if in_hook else COMMAND_SECONDS
    deadline = time.monotonic() + seconds
    repos, missing = choosing.repositories(place.project, access.settings)
    failures = [f"git: brief.repos names {wording.short(', '.join(missing))}, which is no repository"] * bool(missing)
    try:
        work = desk.work()
    except MemskillError as error:
        work, failures = Work(), [*failures, str(error)]
    before = last.of(_turns(access, session))
    marked, tips = desk.seen()
    since = marked or max(before.time, work.time) or time.time() - RECENT_SECONDS

    claimed = doubts.claiming(shelf)
    asked: list[tuple[Source, tuple[str, ...]]] = []
    for repo in repos:
        name = choosing.label(repo, place.project)
        asked += [] if name else [(Merges(repo), doubts.subjects(claimed, remote=False))]
        asked.append((Git(repo, name, since, tips.get(repo.common), _memory_test(shelf, repo)), ()))
    with suppress(HistoryError):  # git's own source reports it
        named = doubts.subjects(claimed, remote=True)
        absolute = tuple(subject for subject in named if not subject.startswith(("#", BRANCH)))
        remote = choosing.remote(place.project, repos, access.settings, deadline)
        asked += [(source, named if is_own else absolute) for source, is_own in remote]
    gathering = Gathering(asked, seconds, _REUSE_SECONDS * in_hook)

    changed, elsewhere = doubts.changed(shelf, deadline - seconds / 2, doubts.MOST), []
    with suppress(MemskillError):
        elsewhere = desk.elsewhere(deadline)
    answers = gathering.answers()
    # What an old answer calls closed may have been reopened.
    fresh = (each for each in answers if not each.cached_at or time.time() - each.cached_at < _REUSE_SECONDS)
    return Survey(
        since=since,
        work=work._replace(plans=tuple(map(plans.current, work.plans))),
        elsewhere=tuple(elsewhere),
        last=before,
        answers=tuple(answers),
        changed=tuple(changed),
        due=tuple(doubts.due(shelf)),
        outdated=tuple(doubts.outdated(claimed, (ending for each in fresh for ending in each.news.endings))),
        proposals=conflicts.inbox_size(map(access.shelf, access.places())),
        shareable=tuple(_shareable(access, hook_deadline)),
        failures=tuple(failures),
    )


def _shareable(access: Access, deadline: float) -> list[Entry]:
    """What lately went to the private side only because the user had not seen it."""
    if not (access.is_shared and (private := access.private)):
        return []
    unseen = Filter(confidences=("probable", "unverified"), namespaces=("",))
    since = clock.later(-_OFFERED_SECONDS)[:10]
    newest = access.library([private], deadline=deadline).shelves[0].newest(unseen, 20)
    return [entry for entry in newest if entry.date >= since and not claims.may_be_personal(entry)][:_MOST_OFFERED]


def _turns(access: Access, session: str) -> list[Entry]:
    """Those of the last conversation. For one that lost its context, that is itself."""
    place = access.place
    if not access.settings.get("capture"):
        return []
    states = sessions.recordings(place) if session or access.by == "agent" else []
    if session:
        own = next((state.name for state in states if state.session == session), None)
        return (capture.turns(place, own) if own else []) or capture.latest(place, but=session)
    # A tool or command is told no session, so the agent that asks is taken for the one with a prompt to answer.
    asking = [s.session for s in states[:1] if s.turn and time.time() - s.prompted < _TURN_SECONDS]
    return (capture.latest(place, but=asking[0]) if asking else []) or capture.latest(place)


def _mended(access: Access, found: Survey) -> Survey:
    from memskill.brief import mending

    try:
        saved, done = mending.mend(access.writer(access.place), list(found.outdated), wait=0.5)
    except MemskillError:
        # The brief still says that they are out of date, and the next start tries again.
        return found
    if saved is None or saved.change is None:
        return found._replace(proposals=conflicts.inbox_size(map(access.shelf, access.places())))
    summary = f"{messages.count(len(done), 'entry', 'entries')} (undo: memskill undo {saved.change})"
    return found._replace(
        outdated=tuple(each for each in found.outdated if each not in done),
        updated=(summary, *(f"{each.news}, in {wording.quoted(each.entry.title, 45)}" for each in done)),
    )


def brief(
    access: Access, *, session: str = "", hook_deadline: float = NEVER, mend: bool = False
) -> tuple[str, Sections]:
    found = survey(access, session=session, hook_deadline=hook_deadline)
    parts = sections.of(_mended(access, found) if mend and found.outdated else found)
    return layout.text(parts), parts


def for_agent(text: str, *, cue: bool = False) -> str:
    return "\n".join([layout.framed(text), *[_CUE] * cue]) if text else ""


def resume(access: Access) -> tuple[str, Sections]:
    from memskill.brief import resume as resuming
    from memskill.write import history

    found = survey(access)
    work, repo, commits, changes = found.work, repository.around(access.place.project), [], []
    since = work.time or found.since
    with suppress(HistoryError):
        recent = (each for each in history.changes(access, 50) if wording.seconds(each.time) > since)
        changes = [each for each in recent if each.op not in ("init", "baseline", "read") and not each.undone]
        if repo and work.head.isalnum():
            log = Checkout(repo, NEVER).ask("log", "-100", "-z", "--format=%H%n%an%n%s", f"{work.head}..HEAD", "--")
            rows = (row.split("\n", 2) for row in log.split("\0") if row)
            commits = [f"{sha[:7]} {wording.quoted(subject)} by {wording.short(who, 24)}" for sha, who, subject in rows]
    parts = resuming.of(found, commits, changes, _in_mind(access, found))
    return resuming.text(parts), parts


def _in_mind(access: Access, found: Survey) -> list[Hit]:
    """What memory has on the work, then the standing preferences."""
    work, shelves = found.work, access.library()
    about = [work.task, work.note, work.next, *work.threads, *(plan.text for plan in work.plans), found.last.asked]
    query = "\n".join(filter(None, about))
    hits = [*(recall.relevant(shelves, query, offering.WANTED).hits[:4] if query else ()), *offering.standing(shelves)]
    return shelves.checked(list({hit.entry.id: hit for hit in hits}.values())[:_MOST_KEPT_IN_MIND])


def doubted(access: Access) -> list[Hit]:
    """Every entry that waits for a recheck."""
    shelf = own_shelf(access)
    hits = {entry.id: Hit(entry=library.returned(entry), score=0.0) for entry in doubts.due(shelf)}
    hits |= {hit.entry.id: hit for hit in doubts.changed(shelf, NEVER, None)}
    return [h._replace(warnings=(*library.warnings(h.entry, offering.WANTED), *h.warnings)) for h in hits.values()]
