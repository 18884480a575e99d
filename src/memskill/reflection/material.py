"""What the model is given to read: a conversation's turns and fixes, review comments, and the closest entries."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from memskill import clock
from memskill.adapters.trackers.git import Checkout
from memskill.conversation import commands
from memskill.entry import Entry
from memskill.errors import HistoryError, SourceError
from memskill.reflection import request
from memskill.reflection.request import Passage
from memskill.search import library
from memskill.search.filters import WANTED, Filter
from memskill.storage import inbox, repository
from memskill.storage.settings import OFF
from memskill.text import prompts
from memskill.write import capture
from memskill.write.access import Access

_MOST_KNOWN, _CLOSEST = 30, 3
_MOST_QUERY = 1000
_MOST_FILES = 150
_GIT_SECONDS, _GITHUB_SECONDS = 10, 120


def source_of(conversation: str) -> str:
    return f"conversation:{conversation}"


def picked_out(access: Access, conversation: str) -> list[Entry]:
    """The candidates that were picked out of a conversation with no model, whether they were saved or wait."""
    shelves = [each for each in access.library().shelves if not each.place.is_read_only]
    saved = [entry for shelf in shelves for entry in shelf.newest(Filter(confidences=("unverified",)), 0)]
    waiting = [each.entry for shelf in shelves for each in inbox.waiting(shelf.place) if each.op == "write"]
    own = (each for each in (*saved, *waiting) if each.source == source_of(conversation))
    return [each for each in own if each.confidence == "unverified" and (each.quote or commands.is_fix(each))]


def of_conversation(access: Access, conversation: str) -> list[Passage]:
    source = source_of(conversation)
    turns = [
        Passage(id=turn.turn_id, by=turn.speaker, text=turn.text, time=turn.created, source=source)
        for turn in capture.turns(access.place, conversation)
        if turn.speaker in (request.USER, request.AGENT)
    ]
    fixes = [
        Passage(id=each.id, by=request.FIX, text=each.text, time=each.created, source=source)
        for each in picked_out(access, conversation)
        if commands.is_fix(each)
    ]
    return [*turns, *fixes]


def is_worth_reading(passage: Passage) -> bool:
    """An agent's answer, or a prompt of which nobody typed anything, is no reason for a request by itself."""
    return passage.by == request.FIX or (passage.by != request.AGENT and bool(prompts.read(passage.text).typed))


def of_reviews(access: Access) -> list[Passage]:
    """The oldest first. Only the user's settings name a host."""
    from memskill.adapters.trackers import github
    from memskill.adapters.trackers.source import TrackerError

    site = access.settings.get("brief.github")
    site = github.URL if site in ("on", OFF) else site
    host, repo = urlsplit(site).hostname or "", repository.around(access.place.project)
    slug = Checkout(repo, time.monotonic() + _GIT_SECONDS).slug(host) if repo else ""
    if not slug:
        raise SourceError(
            f"This project has no remote on {host}. For GitHub Enterprise, set brief.github to its address."
        )
    try:
        comments = github.GitHub(site, slug, "").review_comments(time.monotonic() + _GITHUB_SECONDS)
    except TrackerError as error:
        raise SourceError(f"The review comments of {slug} were not read: {error}.") from None
    return [
        Passage(
            id=each.url,
            by=request.REVIEWER,
            text=capture.kept(each.text),
            time=clock.at(each.time),
            source=each.url,
            about=each.path,
        )
        for each in sorted(comments, key=lambda each: each.time)
    ]


def closest(access: Access, passages: Sequence[Passage], but: Sequence[Entry]) -> list[Entry]:
    """Only such entries as a hook could give: no turns, and nothing that is held back from recall."""
    shelves, left_out = access.library(), {each.id for each in but}
    queries = (each.text[:_MOST_QUERY] for each in passages if each.by != request.AGENT)
    hits = [hit for query in queries for hit in shelves.ranked(query, WANTED, _CLOSEST).hits]
    best = sorted(filter(library.is_recallable, hits), key=lambda hit: -hit.score)
    return list({hit.entry.id: hit.entry for hit in best if hit.entry.id not in left_out}.values())[:_MOST_KNOWN]


def some_files(access: Access) -> list[str]:
    """One file of each kind in each folder, the shallowest first, so that the model's globs fit the project."""
    repo, paths = repository.around(access.place.project), []
    with suppress(HistoryError):
        paths = Checkout(repo, time.monotonic() + _GIT_SECONDS).ask("ls-files", "-z").split("\0") if repo else []
    kinds = {(path.rpartition("/")[0], path.rpartition(".")[2]): path for path in paths if path}
    return sorted(kinds.values(), key=lambda path: (path.count("/"), path))[:_MOST_FILES]
