"""The model's answer is not trusted: its form is checked, its words are screened, and its quotes are looked up."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import jsonschema

from memskill.entry import Entry, Value
from memskill.errors import MemskillError, ReflectionError
from memskill.reflection import request
from memskill.reflection.request import Passage
from memskill.text import prompts, prose, secrets, triggers
from memskill.write import screen

_MOST_ENTRIES = 40
_MOST_TRIGGERS = 8
_LONGEST_TEXT, _LONGEST_TITLE, _LONGEST_SUMMARY = 1000, 120, 800
# A part of a sentence that is shorter than this could be from anywhere.
_LEAST_QUOTED = 12
_MOST_OPENINGS = 50


class Finding(Value):
    """One entry of the answer."""

    entry: Entry  # its quote is whole sentences of `passage`, or empty
    passage: Passage | None  # what it was seen to rest on
    is_sure: bool
    relation: str
    existing: str


def parse(printed: str) -> dict[str, Any]:
    """The answer in what a program printed. Models like to put words or a fence around it."""
    why = "it holds no JSON object with `entries`"
    for opening in list(re.finditer(r'\{\s*"', printed))[:_MOST_OPENINGS]:
        try:
            found = json.JSONDecoder().raw_decode(printed, opening.start())[0]
        except (ValueError, RecursionError):
            continue
        if "entries" not in found:
            continue
        error = jsonschema.exceptions.best_match(jsonschema.Draft202012Validator(request.SCHEMA).iter_errors(found))
        if error is None:
            return dict(found)
        why = f"{error.json_path} breaks the schema's rule `{error.validator}`"
    raise ReflectionError(f"The model's answer was not used, as {why}.")


def findings(answer: dict[str, Any], passages: Sequence[Passage], project: str) -> list[Finding]:
    """One that the screen refuses is left out, and takes no other with it."""
    found = []
    for item in answer["entries"][:_MOST_ENTRIES]:
        with suppress(MemskillError):
            passage, quote = _grounds(item["quote"], passages)
            entry = _entry(item, project)._replace(quote=quote)
            existing = item["existing"].strip("[] ") if item["relation"] != request.NEW else ""
            if len(entry.text) <= _LONGEST_TEXT and not secrets.has_mask(f"{entry.text} {quote}".encode()):
                is_sure, relation = item["sure"], item["relation"]
                found.append(
                    Finding(entry=entry, passage=passage, is_sure=is_sure, relation=relation, existing=existing)
                )
    return found


def summary(answer: dict[str, Any]) -> tuple[str, str]:
    """What was done, and what is left."""

    def plain(name: str) -> str:
        text = prompts.unwrapped(answer[name].encode("utf-8", "replace").decode())
        return screen.text(" ".join(secrets.mask(text).split())[:_LONGEST_SUMMARY])

    return plain("summary"), plain("unfinished")


def _entry(item: dict[str, Any], project: str) -> Entry:
    def usable(name: str) -> list[str]:
        """A trigger that is refused is no reason to lose the entry."""
        kept = []
        for value in item[name][:_MOST_TRIGGERS]:
            with suppress(MemskillError):
                screen.field(name, screen.line(value, "A trigger"), project)
                kept.append(value)
        return kept

    entry = screen.entry(
        project,
        text=item["text"],
        title=item["title"] if len(item["title"]) <= _LONGEST_TITLE else "",
        type="user" if item["whose"] == "user" else item["type"],
        context="; ".join(triggers.phrases(";".join(usable("context")))),
        paths=usable("paths"),
        commands=usable("commands"),
        always=item["always"],
    )
    if entry.text:
        screen.check(entry)
    return entry


def _plain(text: str) -> str:
    """A model that copies a sentence changes its spaces, its case, its quotation marks and the form of its accents."""
    return " ".join(re.sub(r"[\"'`‘’“”]", "", unicodedata.normalize("NFC", text)).casefold().split())


def _grounds(quote: str, passages: Sequence[Passage]) -> tuple[Passage | None, str]:
    """Where a quote is from, and the whole sentences that it is part of, since half of one may say the opposite."""
    wanted = _plain(quote).strip(" .!。！…")
    for passage in passages if wanted else ():
        if passage.by in (request.USER, request.REVIEWER):
            typed = prompts.read(passage.text).typed
            if whole := _sentences_with(wanted, prose.sentences(typed)):
                return passage, whole
    fixes = (each for each in passages if each.by == request.FIX and wanted)
    return next((each for each in fixes if _plain(each.text).startswith(f"{wanted} ")), None), ""


def _sentences_with(wanted: str, sentences: Sequence[str]) -> str:
    plain = [_plain(each) for each in sentences]
    start = " ".join(plain).find(wanted)
    if start < 0:
        return ""
    at, touched = 0, []
    for sentence, words in zip(sentences, plain, strict=True):
        if at < start + len(wanted) and start < at + len(words):
            touched.append(sentence)
        at += len(words) + 1
    whole = " ".join(touched)
    return whole if len(wanted) >= _LEAST_QUOTED or _plain(whole).strip(" .!。！") == wanted else ""
