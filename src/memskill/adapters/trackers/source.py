"""The interface of a source, and asking them all side by side under one deadline."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Protocol

from memskill import ids
from memskill.entry import Value
from memskill.errors import MemskillError, ReadOnlyError
from memskill.storage import files, user_folders
from memskill.text import wording

# How far back comments count, and other news where no earlier conversation is known.
RECENT_SECONDS = 3 * 86400
# How a subject that is a branch starts. The others are `#12`, `owner/name#12` and `ABC-12`.
BRANCH = "branch "
_KEPT_SECONDS = 7 * 86400


class Item(Value):
    """One piece of news, in words."""

    section: str
    text: str
    time: float = 0.0  # if set, it is news only to someone who was last here before then
    key: str = ""  # items with the same key say the same
    step: str = ""  # what it calls on the user to do


class Ending(Value):
    """How a pull request, branch or ticket stopped being open."""

    subject: str
    how: str  # `merged` or `closed`
    time: float = 0.0  # 0 if it is not known


class News(Value):
    items: tuple[Item, ...] = ()
    endings: tuple[Ending, ...] = ()
    problem: str = ""  # why a part is missing


class TrackerError(Exception):
    """Its message names the cause. `retry_at` is when a rate limit lets the source be asked again."""

    def __init__(self, message: str, retry_at: float = 0.0) -> None:
        super().__init__(message)
        self.retry_at = retry_at


class Source(Protocol):
    name: str  # for the user
    key: str  # names its cached answer; empty for a source that is never cached

    def fetch(self, subjects: tuple[str, ...], deadline: float) -> News:
        """The news, and the ending of each of the `subjects` that it knows to have ended."""


Question = tuple[Source, tuple[str, ...]]  # a source, and the subjects to ask it about


class SourceAnswer(Value):
    name: str
    news: News
    cached_at: float = 0.0  # when it was fetched, if that was not now
    failure: str = ""


class Poll:
    """It starts asking at once. The last good answer stands in for a failure, and for `reuse` seconds for a new one."""

    def __init__(self, asked: Sequence[Question], seconds: float, reuse: float) -> None:
        self._seconds, self._deadline, self._reuse = seconds, time.monotonic() + seconds, reuse
        self._sources = [source for source, _ in asked]
        self._answers: dict[int, SourceAnswer] = {}
        # Daemons, since a server that keeps sending slowly must not keep the process.
        self._threads = [
            threading.Thread(target=self._ask, args=(n, *each), daemon=True) for n, each in enumerate(asked)
        ]
        for thread in self._threads:
            thread.start()

    def answers(self) -> list[SourceAnswer]:
        for thread in self._threads:
            thread.join(max(self._deadline - time.monotonic(), 0))
        return [self._answers.get(n) or self._failed(source, self._late) for n, source in enumerate(self._sources)]

    @property
    def _late(self) -> TrackerError:
        return TrackerError(f"no answer in {self._seconds:.2g} seconds")

    def _ask(self, number: int, source: Source, subjects: tuple[str, ...]) -> None:
        stored = _stored(source)
        if time.time() < max(stored.get("retry_at", 0), stored.get("failed_at", 0) + self._reuse):
            self._answers[number] = _cached(source, stored)._replace(failure=stored["failure"])
            return
        if time.time() < stored.get("time", 0) + self._reuse and set(subjects) <= set(stored["subjects"]):
            self._answers[number] = _cached(source, stored)
            return
        try:
            news = source.fetch(subjects, self._deadline)
        except (TrackerError, MemskillError, OSError) as error:
            self._answers[number] = self._failed(source, self._late if time.monotonic() >= self._deadline else error)
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
            self._answers[number] = self._failed(source, TrackerError("its answer is not in the documented form"))
        else:
            parts = {name: [each._given() for each in getattr(news, name)] for name in ("items", "endings")}
            _store(source, parts | {"time": time.time(), "subjects": subjects, "problem": news.problem})
            self._answers[number] = SourceAnswer(name=source.name, news=news, failure=news.problem)

    def _failed(self, source: Source, error: Exception) -> SourceAnswer:
        stored, failure = _stored(source), wording.short(error, 160)
        _store(
            source, stored | {"failure": failure, "failed_at": time.time(), "retry_at": getattr(error, "retry_at", 0)}
        )
        return _cached(source, stored)._replace(failure=failure)


def _path(source: Source) -> str:
    return os.path.join(user_folders.cache(), "sources", f"{ids.checksum(source.key)}.json")


def _stored(source: Source) -> dict[str, Any]:
    return files.read_state(_path(source)) if source.key else {}


def _store(source: Source, data: dict[str, Any]) -> None:
    if source.key:
        with suppress(ReadOnlyError):
            files.write_state(_path(source), data, sync=False)


def _cached(source: Source, stored: dict[str, Any]) -> SourceAnswer:
    with suppress(LookupError, TypeError):
        if time.time() - stored["time"] < _KEPT_SECONDS:
            items, endings = (Item(**each) for each in stored["items"]), (Ending(**each) for each in stored["endings"])
            news = News(items=tuple(items), endings=tuple(endings))
            return SourceAnswer(name=source.name, news=news, cached_at=stored["time"], failure=stored["problem"])
    return SourceAnswer(name=source.name, news=News())
