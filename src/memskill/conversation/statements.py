"""What a user typed, sentence by sentence: the statements that may last, and the entries that they could become."""

from __future__ import annotations

import re
from itertools import zip_longest

from memskill import clock
from memskill.conversation import classifier
from memskill.conversation.classifier import Scores
from memskill.entry import Entry, Value
from memskill.text import prompts, prose, secrets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence

    from memskill.storage.settings import Settings

PULL_REQUEST, FIX = "pull_request", "fix"
_IGNORE = "ignore"

# Each takes the embedder a few milliseconds.
_MOST_SCORED = 12
_MOST_IN_PROMPT = 5
_LONGEST_CANDIDATE = 400
# Past these a message is mostly pasted, and only its first lines are taken for the user's own.
_MOST_LINES, _MOST_CHARACTERS, _FIRST_LINES = 12, 2000, 3
_MARKUP = ("# ", "##", "#!", ">", "|", "<", "{", "[0", "[1", "[2", "$ ", "//", "/*", "* @", "---", "@@", "diff ")
_PASTE_STARTS = (*_MARKUP, "Traceback", "File ", "E  ", "at ")
# "Remember" as an order, and not as in "I can't remember".
_REMEMBER = r"(?i)(?:^|[,;:(-])\W*(?:(?:please|pls|plz|and|also|but|so|oh|ok|okay|just|now|btw|always) )*remember\b"
_REMEMBER_ALONE = rf"{_REMEMBER}(?: that| this| it)?(?:,? please)?\W*$"
# Such a sentence says nothing without the one before it.
_POINTS_BACK = r"(?i)(?:it|that|they|those)\b"


class Sentence(Value):
    text: str
    line: int
    follows_paste: bool = False  # so it may be part of that


class Statement(Value):
    kind: str
    text: str  # whole sentences, as they were typed
    title: str = ""  # given only where a rule wrote the text
    is_candidate: bool = True  # otherwise it is worth a cue, and no more
    is_requested: bool = False  # the user said "remember"


def sentences(typed: str) -> list[Sentence]:
    """Those of the lines that are neither code nor a program's output."""
    lines = typed.split("\n")
    is_long = sum(map(bool, lines)) > _MOST_LINES or len(typed) > _MOST_CHARACTERS
    found: list[Sentence] = []
    follows_paste = False
    for number, line in enumerate(filter(str.strip, lines)):
        follows_paste = follows_paste or (is_long and number >= _FIRST_LINES)
        if _is_pasted(line) and not _requests(line.lstrip()[:40]):
            follows_paste = True
        else:
            parts = prose.sentences(line.lstrip("-*• "))
            found += [Sentence(text=text, line=number, follows_paste=follows_paste) for text in parts]
    return found


def to_score(found: Sequence[Sentence]) -> list[str]:
    return [each.text for each in found[:_MOST_SCORED]]


def find(found: Sequence[Sentence], scores: Sequence[Scores], patterns: Mapping[str, str]) -> list[Statement]:
    """The candidates and requests; with none, the one sentence most likely to last, if any is.

    `scores` are for the first sentences. `patterns` are the user's own, by kind, and come first.
    """
    sure: list[Statement] = []
    likely: list[tuple[float, Statement]] = []
    is_introduced = is_requested = False
    for at, sentence in enumerate(found):
        text, scored = sentence.text, scores[at] if at < len(scores) else Scores()
        chosen = _chosen(text, patterns)
        is_own = not (is_introduced or sentence.follows_paste)
        is_requested = is_requested or _requests(text)
        introduces = text.endswith(":") and at + 1 < len(found)
        # What follows a colon is mostly pasted, unless the line announces rules.
        is_introduced = is_introduced or (introduces and not (is_requested or scored.plain > 0))
        may_last = is_requested or (is_own and (chosen or max(scored.lasting, scored.plain) > 0))
        if not may_last or chosen == _IGNORE or _holds_a_secret(text):
            is_requested = False
            continue
        statement = Statement(kind=chosen or scored.kind, text=_with_subject(found, at, patterns), is_candidate=False)
        is_whole = is_own and not text.endswith((":", "?", "？")) and len(statement.text) <= _LONGEST_CANDIDATE
        if is_requested and not introduces:
            # "Remember to" as often asks for one piece of work.
            is_plain = scored.plain > 0 or "remember to " not in text.lower()
            is_candidate = is_whole and is_plain and not _only_requests(statement.text)
            sure.append(statement._replace(is_candidate=is_candidate, is_requested=True))
            is_requested = False
        elif chosen or (is_whole and scored.plain > 0):
            sure.append(statement._replace(is_candidate=True))
        else:
            likely.append((scored.lasting, statement))
    if not sure and likely:
        return [max(likely, key=lambda pair: pair[0])[1]]
    return _without_overlaps(sure)


def is_satisfied(found: Sequence[Sentence], scores: Sequence[Scores]) -> bool:
    """Whether a prompt opens with praise, and finds no fault after it."""
    is_praise = any(each.satisfied > 0 for each in scores[:2])
    return is_praise and len(found) == len(scores) and not any(each.trouble > 0 >= each.satisfied for each in scores)


def patterns_of(settings: Settings) -> dict[str, str]:
    return {kind: settings.get(f"extract.{kind}") for kind in (_IGNORE, *classifier.KINDS)}


def in_prompt(settings: Settings, prompt: str) -> list[Statement]:
    """The candidates in a past prompt. It loads the model, so it is not for a hook."""
    found = sentences(prompts.read(prompt).typed)
    scores = classifier.score(to_score(found), settings.get("model"), may_load=True)
    return [each for each in find(found, scores, patterns_of(settings)) if each.is_candidate]


def entries(settings: Settings, found: Iterable[Statement], conversation: str, time: str) -> list[Entry]:
    """Each with the type that the user's `route` settings give its kind."""
    from memskill.text import dates

    day, made = clock.local_day(time), []
    for each in found:
        route = settings.get(f"route.{each.kind}")
        if route == "none" or _holds_a_secret(each.text):
            continue
        source = f"conversation:{conversation}"
        entry = Entry(text=each.text, title=each.title, type=route, date=day, created=time, source=source)
        if not each.title:
            # Only a user's statement has no title, and only there does "yesterday" mean a day.
            entry = entry._replace(text=dates.absolute(each.text, day), quote=each.text)
        made.append(entry)
    return made


def _holds_a_secret(text: str) -> bool:
    """The agent has the sentence as it was typed, and would be asked to save that."""
    return secrets.MASK in secrets.mask(text)


def _is_pasted(line: str) -> bool:
    if line.startswith(("    ", "\t")) or line.lstrip().startswith(_PASTE_STARTS) or line.rstrip().endswith(("{", ";")):
        return True
    parts = line.split()
    # A line of output is mostly paths, numbers and signs.
    return 2 * sum(any(sign in part for sign in "\\=│─") or not any(map(str.isalpha, part)) for part in parts) > len(
        parts
    )


def _requests(text: str) -> bool:
    # The pattern takes longer to compile than most prompts take to rule out.
    return "remember" in text.lower() and re.search(_REMEMBER, text) is not None


def _only_requests(text: str) -> bool:
    """As in "Remember that, please"."""
    return _requests(text) and re.match(_REMEMBER_ALONE, text) is not None


def _chosen(text: str, patterns: Mapping[str, str]) -> str:
    for kind, pattern in patterns.items():
        if pattern and re.search(pattern, text, re.IGNORECASE):
            return kind
    return ""


def _with_subject(found: Sequence[Sentence], at: int, patterns: Mapping[str, str]) -> str:
    """A sentence, after the one before it if it is about that."""
    sentence, before = found[at], found[at - 1]
    is_about_it = _only_requests(sentence.text) or (
        before.line == sentence.line and re.match(_POINTS_BACK, sentence.text)
    )
    if at and is_about_it and _chosen(before.text, patterns) != _IGNORE and not _holds_a_secret(before.text):
        return f"{before.text} {sentence.text}"
    return sentence.text


def _without_overlaps(found: Sequence[Statement]) -> list[Statement]:
    """A sentence that the next statement took along does not also stand alone. Requests are the last to be cut."""
    whole = [each for each, after in zip_longest(found, found[1:]) if not (after and after.text.startswith(each.text))]
    kept = sorted(whole, key=lambda each: not each.is_requested)[:_MOST_IN_PROMPT]
    return [each for each in whole if each in kept]
