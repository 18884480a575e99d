"""A plan: a Markdown checklist that is not finished until every box is ticked."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress

from memskill import messages
from memskill.brief.work import Plan, Work, kept_line, kept_text, pick
from memskill.entry import Value, lead
from memskill.errors import NotFoundError, RefusedError, UsageError
from memskill.storage import files
from memskill.text import markup, wording

_BOX = re.compile(r"\A(\s*(?:[-*+]|\d+[.)])\s+)\[([ xX])\]\s+(\S.*)")


class Step(Value):
    line: int
    text: str
    done: bool


def steps(text: str) -> list[Step]:
    """A box in a code fence or a comment is none."""
    lines = text.split("\n")
    hidden = markup.hidden(lines)
    boxes = ((n, _BOX.fullmatch(line)) for n, line in enumerate(lines) if n not in hidden)
    return [Step(line=n, text=" ".join(box[3].split()), done=box[2] != " ") for n, box in boxes if box]


def left(plan: Plan) -> list[Step]:
    return [step for step in steps(plan.text) if not step.done]


def progress(plan: Plan) -> str:
    total = len(steps(plan.text))
    return f"{total - len(left(plan))} of {total} done"


def _ticked(text: str, chosen: Iterable[Step]) -> str:
    lines = text.split("\n")
    for step in chosen:
        lines[step.line] = _BOX.sub(r"\1[x] \3", lines[step.line])
    return "\n".join(lines)


def read_file(path: str) -> str:
    data = files.read(path) if os.path.isfile(path) else None
    if data is None:
        raise UsageError(f"There is no file {path}. Give the plan's file, or its text.")
    return kept_text(data.decode("utf-8-sig", "surrogateescape"), "The plan")


def current(plan: Plan) -> Plan:
    """With the ticks and the new steps of its file. A step that was deleted there is still owed."""
    theirs: list[Step] = []
    with suppress(UsageError, OSError):
        theirs = steps(read_file(plan.file)) if plan.file else []
    done, shared = [], 0
    for step in steps(plan.text):
        if twin := next((each for each in theirs if each.text == step.text), None):
            theirs.remove(twin)
            shared += 1
            done += [step] * twin.done
    # With no step in common, the file has been reused for another plan.
    added = [f"- [{'x' if step.done else ' '}] {step.text}" for step in theirs if shared]
    return plan._replace(text="\n".join([_ticked(plan.text, done), *added]))


def started(work: Work, text: str, title: str, file: str) -> tuple[Work, Plan]:
    """A plan of the same title is replaced."""
    text = kept_text(text, "The plan")
    found = steps(text)
    if not found:
        raise UsageError("The plan has no checkbox. Write each step as a line like `- [ ] Add the cache`.")
    name = kept_line(title, "The title") or lead(found[0].text if found[0].line == 0 else text)
    plan = Plan(title=name, text=text, file=file, time=time.time())
    return replaced(work, plan), plan


def chosen(work: Work, title: str) -> Plan:
    if not work.plans:
        raise NotFoundError("No plan is under way on this branch. Start one with `memskill plan start`.")
    titles = [plan.title for plan in work.plans]
    if not title and len(titles) > 1:
        raise UsageError(f"Several plans are under way. Give the title of one: {'; '.join(titles)}")
    return current(work.plans[pick(title, titles, "plan") if title else 0])


def without(work: Work, plan: Plan) -> Work:
    return work._replace(plans=tuple(each for each in work.plans if each.title.casefold() != plan.title.casefold()))


def replaced(work: Work, plan: Plan) -> Work:
    return work._replace(plans=(plan, *without(work, plan).plans))


def ticked(plan: Plan, names: Iterable[str]) -> Plan:
    every = steps(plan.text)
    return plan._replace(text=_ticked(plan.text, [every[pick(n, [s.text for s in every], "step")] for n in names]))


def built(plan: Plan, summary: str) -> str:
    """The text of the entry that records a finished plan."""
    if owed := left(plan):
        names = "; ".join(wording.short(step.text) for step in owed[:5])
        raise RefusedError(
            f'"{plan.title}" is not finished, with {messages.count(len(owed), "box", "boxes")} unticked: {names}. '
            "Do and tick each, or start the plan again without the steps that the user gave up."
        )
    return "\n\n".join(filter(None, (summary, "\n".join(f"- [x] {step.text}" for step in steps(plan.text)))))
