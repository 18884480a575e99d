"""Work in progress on one branch: its checkpoint, its task and its plans."""

from __future__ import annotations

import time
from collections.abc import Iterable

from memskill.entry import Value, lead
from memskill.errors import UsageError
from memskill.text import wording
from memskill.text.secrets import mask
from memskill.write import screen

_MOST_TEXT = 100_000
_MOST_THREADS = 30


class Plan(Value):
    title: str
    text: str
    file: str = ""  # whose ticks count too
    time: float = 0.0


class Work(Value):
    branch: str = ""
    time: float = 0.0  # of the checkpoint
    head: str = ""  # the commit that was checked out then
    note: str = ""
    next: str = ""
    threads: tuple[str, ...] = ()
    task: str = ""  # in the user's own words
    task_title: str = ""
    plans: tuple[Plan, ...] = ()
    origin: str = ""  # the branch that it was carried over from

    @property
    def is_open(self) -> bool:
        return bool(self.next or self.threads or self.task or self.plans)


def kept_text(value: str, what: str) -> str:
    text = screen.text(value, what)
    if len(text) > _MOST_TEXT:
        raise UsageError(f"{what} has {len(text):,} characters, and the most is {_MOST_TEXT:,}. Shorten it.")
    return mask(text)


def kept_line(value: str, what: str) -> str:
    return mask(screen.line(value, what))


def pick(name: str, among: list[str], what: str) -> int:
    """The position of the one that a number, or some of its words, names."""
    wanted = " ".join(name.split()).casefold()
    if wanted.isascii() and wanted.isdigit():
        found = [n for n in range(len(among)) if str(n + 1) == wanted]
    else:
        found = [n for n, each in enumerate(among) if each.casefold() == wanted][:1]
        found = found or [n for n, each in enumerate(among) if wanted and wanted in each.casefold()]
    if len(found) != 1:
        listed = "; ".join(f"{n}. {wording.short(each)}" for n, each in enumerate(among[:_MOST_THREADS], 1))
        advice = f"Give its number: {listed}" if among else f"There is no {what} on this branch."
        raise UsageError(f"{'More than one' if found else 'No'} {what} matches {name!r}. {advice}")
    return found[0]


def noted(
    work: Work,
    *,
    note: str | None = None,
    next_step: str | None = None,
    threads: Iterable[str] = (),
    close: Iterable[str] = (),
    task: str | None = None,
    title: str = "",
    done: bool = False,
) -> Work:
    """What is not given stays as it was."""
    if done:
        work = Work(branch=work.branch, plans=work.plans, origin=work.origin)
    closed = {pick(name, list(work.threads), "open thread") for name in close}
    still = [thread for n, thread in enumerate(work.threads) if n not in closed]
    if task is not None:
        if not (words := kept_text(task, "The task")):
            raise UsageError("The task is empty. Give the user's request, word for word.")
        if work.task not in ("", words):
            # It was never called done, so it must not vanish.
            still.append(f"Earlier task: {wording.short(work.task, 500)}")
        work = work._replace(task=words, task_title=kept_line(title, "The title") or lead(words))
    elif title:
        raise UsageError("A title names a task. Give the task too.")
    given = (kept_line(thread, "A thread") for thread in threads)
    every = tuple(dict.fromkeys(filter(None, (*still, *given))))
    if len(every) > _MOST_THREADS:
        raise UsageError(f"That makes {len(every)} open threads, and the most is {_MOST_THREADS}. Close some first.")
    return work._replace(
        time=time.time(),
        threads=every,
        note=work.note if note is None else kept_text(note, "The note"),
        next=work.next if next_step is None else kept_line(next_step, "The next step"),
    )
