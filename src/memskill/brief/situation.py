"""All that a brief is made from: the sources are asked, and memory is looked at meanwhile."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from memskill import clock
from memskill.adapters.trackers.git import Checkout, LocalGit, Merges, repositories
from memskill.adapters.trackers.source import BRANCH, RECENT_SECONDS, Ending, Item, Poll, Question, SourceAnswer
from memskill.brief import doubts, visits
from memskill.brief.checkpoints import CheckpointStore, with_file
from memskill.entry import Entry, Value, lead
from memskill.errors import HistoryError, MemskillError, NoVaultError
from memskill.formats import contract
from memskill.reports.work import Checkpoint
from memskill.results import Hit
from memskill.search import conflicts
from memskill.search.engine import NEVER
from memskill.search.filters import Filter
from memskill.search.shelf import Shelf
from memskill.storage import files, repository, sessions
from memskill.storage.repository import Repository
from memskill.storage.settings import OFF
from memskill.text import claims, orders, prompts, prose, wording
from memskill.write import capture
from memskill.write.access import NO_VAULT, Access

# For all sources together.
HOOK_SECONDS, COMMAND_SECONDS = 2.0, 10.0
# Several conversations often start at once, and one answer serves them all.
_REUSE_SECONDS = 60
_MOST_OFFERED, _OFFERED_SECONDS = 3, 3 * 86400
# A prompt that has had no answer for this long was left in a window that closed.
_TURN_SECONDS = 1800
# A conversation that went on this long after its checkpoint has more to say than the checkpoint.
_LATER_SECONDS = 900
_LABELS = "next(?: steps?| up)?|to ?do|still to do|remaining|left to do|open (?:questions?|threads?)"
_LABELLED = re.compile(rf"(?i)({_LABELS})[*_]*(?::[*_]*\s*(.*))?")
_BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+(?:\[([ xX])\]\s+)?(\S.*)")
# "Yes" and "thanks, that works" do not say what a conversation was about.
_LEAST_WORDS = 4


class LastConversation(Value):
    time: float = 0.0
    asked: str = ""
    answered: str = ""
    summary: str = ""  # reflection's, which stands for both
    threads: tuple[str, ...] = ()
    next: str = ""


class Situation(Value):
    since: float  # when the user was last here
    checkpoint: Checkpoint
    elsewhere: list[Checkpoint]
    last: LastConversation
    news: list[Item]
    changed: list[Hit]
    due: list[Entry]
    outdated: list[doubts.Outdated]
    proposals: int
    shareable: list[Entry]
    failures: list[str]
    updated: tuple[str, ...] = ()

    @property
    def conversation(self) -> LastConversation:
        """The last conversation, unless the checkpoint speaks for it."""
        checkpoint = self.checkpoint
        if (checkpoint.note or checkpoint.is_open) and self.last.time < checkpoint.time + _LATER_SECONDS:
            return LastConversation()
        return self.last


def own_shelf(access: Access, deadline: float = NEVER) -> Shelf:
    if access.fallback:
        raise NoVaultError(NO_VAULT)
    return access.library([access.place] if os.path.isdir(access.place.root) else None, deadline=deadline).shelves[0]


def gather(access: Access, session: str = "", hook_deadline: float = NEVER) -> Situation:
    """It only reads. With a deadline it is a hook's, and gives the sources less time."""
    shelf, store = own_shelf(access, hook_deadline), CheckpointStore(access)
    seconds, reuse = COMMAND_SECONDS, 0
    if hook_deadline != NEVER:
        # Indexing may have used up the hook's time for work, but not its time to live.
        seconds, reuse = min(HOOK_SECONDS, max(hook_deadline + 1 - time.monotonic(), 0.5)), _REUSE_SECONDS
    deadline, project = time.monotonic() + seconds, access.place.project
    repos, missing = repositories(project, access.settings)
    failures = []
    if missing:
        failures.append(f"git: brief.repos names {wording.short(', '.join(missing))}, which is no repository")
    try:
        checkpoint = store.current()
    except MemskillError as error:
        checkpoint = Checkpoint()
        failures.append(str(error))
    turns = _turns(access, session)
    last, branch = _with_summary(access, turns, last_conversation(turns)), _branch_of(access, turns)
    elsewhere = []
    with suppress(MemskillError):
        elsewhere = store.elsewhere(deadline)
    worked_on = [
        branch if last.threads or last.next else "",
        *(each.branch for each in (checkpoint, *elsewhere) if each.is_open),
    ]
    branches = [BRANCH + name for name in worked_on if name and name not in repository.TRUNKS]
    visited, tips = visits.last(access)
    since = visited or max(last.time, checkpoint.time) or time.time() - RECENT_SECONDS

    claimed = doubts.claiming(shelf)
    questions: list[Question] = []
    for repo in repos:
        label = _label(repo, project)
        if not label:
            questions.append((Merges(repo), _with(doubts.subjects(claimed, remote=False), branches)))
        questions.append((LocalGit(repo, label, since, tips.get(repo.common), _memory_test(shelf, repo)), ()))
    with suppress(HistoryError):  # git's own source reports it
        questions += _remote_questions(access, repos, _with(doubts.subjects(claimed, remote=True), branches), deadline)
    poll = Poll(questions, seconds, reuse)

    changed = doubts.changed(shelf, deadline - seconds / 2, doubts.MOST)
    answers = poll.answers()
    # What an old answer calls closed may have been reopened.
    fresh = (each for each in answers if not each.cached_at or time.time() - each.cached_at < _REUSE_SECONDS)
    endings = [ending for each in fresh for ending in each.news.endings]
    if _was_merged(endings, branch, last.time):
        last = last._replace(threads=(), next="")
    if _was_merged(endings, checkpoint.branch, checkpoint.time):
        checkpoint = Checkpoint(
            branch=checkpoint.branch, note=checkpoint.note, time=checkpoint.time, head=checkpoint.head
        )
    # One for each source, however many repositories it failed for.
    failed = {answer.name: answer.failure for answer in reversed(answers) if answer.failure}
    return Situation(
        since=since,
        checkpoint=checkpoint._replace(plans=tuple(map(with_file, checkpoint.plans))),
        elsewhere=[each for each in elsewhere if not _was_merged(endings, each.branch, each.time)],
        last=last,
        news=_news(answers, since),
        changed=changed,
        due=doubts.due(shelf),
        outdated=doubts.outdated(claimed, endings),
        proposals=conflicts.inbox_size(map(access.shelf, access.places())),
        shareable=_shareable(access, hook_deadline),
        failures=[*(f"{name}: {why}" for name, why in reversed(failed.items())), *failures],
    )


def _with(subjects: tuple[str, ...], more: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*subjects, *more)))


def _was_merged(endings: Sequence[Ending], branch: str, noted: float) -> bool:
    """What was noted on a branch after its merge is new work."""
    merges = (each.time for each in endings if (each.subject, each.how) == (BRANCH + branch, "merged"))
    return any(not merged or merged >= int(noted) for merged in merges)


def _branch_of(access: Access, turns: Sequence[Entry]) -> str:
    states = sessions.recordings(access.place) if turns else []
    return next((state.branch for state in states if state.name == turns[-1].conversation), "")


def _with_summary(access: Access, turns: Sequence[Entry], last: LastConversation) -> LastConversation:
    """Unless the conversation has gone on since it was summed up."""
    summary = capture.summary(access.place, turns[-1].conversation) if turns else None
    if summary is None or summary.created < turns[-1].created or orders.find(summary.text):
        return last
    done, _, unfinished = summary.text.partition(f"\n{capture.UNFINISHED}")
    return last._replace(summary=done, threads=(wording.quoted(unfinished, 200),) if unfinished else last.threads)


def _label(repo: Repository, project: str) -> str:
    """Empty for the project's own repository."""
    return "" if repo.root in repository.upward(project) else os.path.basename(repo.root)


def _remote_questions(
    access: Access, repos: list[Repository], subjects: tuple[str, ...], deadline: float
) -> list[Question]:
    """For the services that the user's settings call for. Nothing that a vault holds names a host."""
    settings = access.settings
    projects = [name.strip() for name in settings.get("brief.projects").upper().split(",") if name.strip()]
    # A bare `#12` or a branch's name is for the project's own repository to answer.
    absolute = tuple(subject for subject in subjects if not subject.startswith(("#", BRANCH)))
    questions: list[Question] = []
    if (site := settings.get("brief.github")) != OFF:
        from memskill.adapters.trackers import github

        site = github.URL if site == "on" else site
        host = urlsplit(site).hostname or ""
        labels: dict[str, str] = {}
        for repo in repos:
            if slug := Checkout(repo, deadline).slug(host):
                labels.setdefault(slug, _label(repo, access.place.project))
        for slug, label in labels.items():
            questions.append((github.GitHub(site, slug, label), absolute if label else subjects))
        # Turned on for all vaults, it is no fault that some projects are elsewhere.
        if not labels and settings.level("brief.github") == "vault":
            questions.append((github.NoRemote(host), absolute))
    if (site := settings.get("brief.jira")) != OFF:
        from memskill.adapters.trackers import jira

        questions.append((jira.Jira(site, projects), absolute))
    if (site := settings.get("brief.linear")) != OFF:
        from memskill.adapters.trackers import linear

        questions.append((linear.Linear(linear.URL if site == "on" else site, projects), absolute))
    return questions


def _news(answers: list[SourceAnswer], since: float) -> list[Item]:
    """Each piece of news once. The first that a cached answer has in a section says its age."""
    found: dict[object, Item] = {}
    for answer in answers:
        sections = set()
        for item in answer.news.items:
            key = item.key or (item.section, item.text)
            if key in found or (item.time and item.time <= since):
                continue
            found[key] = item
            if answer.cached_at and item.section not in sections:
                found[key] = item._replace(text=f"(as of {wording.ago(answer.cached_at)}) {item.text}")
            sections.add(item.section)
    return list(found.values())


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


def last_conversation(turns: Sequence[Entry]) -> LastConversation:
    # A log may hold what was pasted, and what a client sent that was not known for the client's then.
    read = [(turn, prompts.read(turn.text) if turn.speaker == "user" else None) for turn in turns]
    turns = [turn for turn, prompt in read if prompt is None or prompt.kept]
    if not turns:
        return LastConversation()
    asked = [prompt.typed for _, prompt in read if prompt and prompt.kept]
    typed = [text for text in asked if text]
    telling = [text for text in typed if len(text.split()) >= _LEAST_WORDS or not text.isascii()] or typed
    found = LastConversation(time=wording.seconds(turns[-1].created), asked=telling[-1] if telling else "")
    if turns[-1].speaker == "user":
        # `memskill turn`, and some clients, never pass an answer on.
        has_answers = not turns[-1].conversation.startswith("turn-") and (len(turns) == 1 or len(asked) < len(turns))
        if has_answers and asked[-1]:
            return found._replace(threads=(f"no answer yet to {wording.quoted(asked[-1])}",))
        return found
    threads, step = _left_open(turns[-1].text)
    return found._replace(answered=lead(turns[-1].text, 200), threads=tuple(map(wording.quoted, threads)), next=step)


def _left_open(answer: str) -> tuple[list[str], str]:
    """Unticked boxes, what stands under a label such as "Next steps", and a closing question."""
    answer = re.sub(r"(?s)```.*?(?:```|\Z)", "", answer[-20_000:]).strip()
    threads, steps, label = list[str](), list[str](), ""
    for line in filter(str.strip, re.sub(r"(?i)(?<=[.!]) (?=next(?: steps?)?:)", "\n", answer).split("\n")):
        bullet = _BULLET.fullmatch(line)
        if heading := _LABELLED.fullmatch((bullet[2] if bullet else line).strip().lstrip("#*_ ")):
            label, text = heading[1].lower(), heading[2] or ""
        elif bullet:
            text = bullet[2] if bullet[1] == " " or (label and not bullet[1]) else ""
        else:
            label = text = ""
        if text:
            (steps if label.startswith("next") else threads).append(text)
    question = prose.sentences(answer, prose.EVERY_STOP)[-1] if answer else ""
    is_new = question.endswith(("?", "？")) and not any(question.endswith(each) for each in (*steps, *threads))
    if is_new:
        threads.append(question)
    return [*steps[1:], *threads], steps[0] if steps else ""
