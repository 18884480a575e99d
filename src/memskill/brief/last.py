"""The last conversation, in a line, and what it left open."""

from __future__ import annotations

import re
from collections.abc import Sequence

from memskill.entry import Entry, Value, lead
from memskill.text import prompts, wording

_LABELS = "next(?: steps?| up)?|to ?do|still to do|remaining|left to do|open (?:questions?|threads?)"
_LABELLED = re.compile(rf"(?i)({_LABELS})[*_]*(?::[*_]*\s*(.*))?")
_BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+(?:\[([ xX])\]\s+)?(\S.*)")
# "Yes" and "thanks, that works" do not say what a conversation was about.
_LEAST_WORDS = 4


class Last(Value):
    time: float = 0.0
    asked: str = ""
    answered: str = ""
    threads: tuple[str, ...] = ()
    next: str = ""


def of(turns: Sequence[Entry]) -> Last:
    # A log may hold what was pasted, and what a client sent that was not known for the client's then.
    read = [(turn, prompts.read(turn.text) if turn.speaker == "user" else None) for turn in turns]
    turns = [turn for turn, prompt in read if prompt is None or prompt.kept]
    if not turns:
        return Last()
    asked = [prompt.typed for _, prompt in read if prompt and prompt.kept]
    typed = [text for text in asked if text]
    telling = [text for text in typed if len(text.split()) >= _LEAST_WORDS or not text.isascii()] or typed
    found = Last(time=wording.seconds(turns[-1].created), asked=telling[-1] if telling else "")
    if turns[-1].speaker == "user":
        # `memskill turn`, and some clients, never pass an answer on.
        has_answers = not turns[-1].conversation.startswith("turn-") and (len(turns) == 1 or len(asked) < len(turns))
        is_open = has_answers and asked[-1]
        return found._replace(threads=(f"no answer yet to {wording.quoted(asked[-1])}",) if is_open else ())
    threads, step = _left_open(turns[-1].text)
    return found._replace(answered=lead(turns[-1].text, 200), threads=tuple(map(wording.quoted, threads)), next=step)


def _left_open(answer: str) -> tuple[list[str], str]:
    """Unticked boxes, what stands under a label such as "Next steps", and a closing question."""
    prose = re.sub(r"(?s)```.*?(?:```|\Z)", "", answer[-20_000:]).strip()
    threads, steps, label = list[str](), list[str](), ""
    for line in filter(str.strip, re.sub(r"(?i)(?<=[.!]) (?=next(?: steps?)?:)", "\n", prose).split("\n")):
        bullet = _BULLET.fullmatch(line)
        if heading := _LABELLED.fullmatch((bullet[2] if bullet else line).strip().lstrip("#*_ ")):
            label, text = heading[1].lower(), heading[2] or ""
        elif bullet:
            text = bullet[2] if bullet[1] == " " or (label and not bullet[1]) else ""
        else:
            label = text = ""
        if text:
            (steps if label.startswith("next") else threads).append(text)
    question = re.split(r"\n|(?<=[.!?]) ", prose)[-1]
    is_new = question.endswith(("?", "？")) and not any(question.endswith(each) for each in (*steps, *threads))
    return [*steps[1:], *threads, *[question] * is_new], next(iter(steps), "")
