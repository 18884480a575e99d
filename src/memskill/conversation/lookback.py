"""What the private log gives back: the user's own words after a compaction, and the summaries of past days."""

from __future__ import annotations

import re
from datetime import date

from memskill import clock, kinds
from memskill.conversation import classifier, statements
from memskill.results import FRAME, FRAME_CLOSING, inert
from memskill.search import library, pack
from memskill.storage.settings import NO_MODEL
from memskill.text import claims, prompts, prose, terms
from memskill.write import capture

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.entry import Entry
    from memskill.results import Hit
    from memskill.storage.places import Place

_OPENING = (
    f"<{FRAME}>\nWhat the user typed earlier in this conversation, oldest first. Some of it is done by now. "
    "Keep to the rest, and where two differ the later holds."
)
_MOST_BYTES = 2400
_LONGEST_SENTENCE = 400
_MOST_WEIGHED = 300
# What is added to a sentence's score for lasting, where they do not all fit.
_FORBIDS, _SETS_THE_TASK, _LATEST = 3.0, 2.0, 1.5

_MOST_SUMMARIES = 12
# A sentence with no more terms than this beside its days is about those days.
_FEW_TERMS = 4
_ASKS = r"(?i)^\W*(?:what|which|where|when|who|how)\b|[?？]$"


def own_words(place: Place, conversation: str) -> str:
    """A client's summary of a compacted conversation drops what was said in passing, such as what to leave alone."""
    typed = (
        prompts.read(turn.text).typed for turn in capture.turns(place, conversation) if turn.speaker == capture.USER
    )
    said = [found for text in typed if (found := _instructions(text))]
    # By the sentence, so that one which was said twice counts where it was said last.
    prompt_of = {sentence: number for number, found in enumerate(said) for sentence in found}
    weighed = list(prompt_of)
    weighed = (
        weighed if len(weighed) <= _MOST_WEIGHED else weighed[: _MOST_WEIGHED // 3] + weighed[-2 * _MOST_WEIGHED // 3 :]
    )
    worth = {}
    for sentence, scores in zip(weighed, classifier.score(weighed, NO_MODEL, may_load=False), strict=True):
        forbids = re.search(claims.NEGATION, sentence.casefold().replace("’", "'")) is not None
        place_in_time = _SETS_THE_TASK * (prompt_of[sentence] == 0) + _LATEST * (prompt_of[sentence] + 1) / len(said)
        worth[sentence] = scores.lasting + _FORBIDS * forbids + place_in_time
    chosen, room = set(), _MOST_BYTES - pack.size(_OPENING + FRAME_CLOSING)
    for sentence in sorted(worth, key=worth.__getitem__, reverse=True):
        if pack.size(sentence) <= room:
            chosen.add(sentence)
            room -= pack.size(sentence)
    lines = (" ".join(s for s in found if s in chosen and prompt_of[s] == n) for n, found in enumerate(said))
    listed = [f"- {inert(line)}" for line in lines if line]
    return "\n".join([_OPENING, *listed, FRAME_CLOSING]) if listed else ""


def _instructions(typed: str) -> list[str]:
    """Neither a program's output nor a bare "ok"."""
    found = (each.text for each in statements.sentences(typed))
    return list(dict.fromkeys(each for each in found if len(each) <= _LONGEST_SENTENCE and terms.has_subject(each)))


def summaries(place: Place, text: str) -> list[Hit]:
    """Those of the days that a text asks about, newest first."""
    names = capture.names(place, kinds.SUMMARIES)
    if not names:
        return []
    from memskill.text import dates, orders

    today = date.fromisoformat(clock.today())
    for sentence in prose.sentences(text[: terms.MOST_COMPARED], prose.EVERY_STOP):
        spans = [each for each in dates.asked(sentence, today, (today.year - 1, today.year)) if each.start <= today]
        is_question = re.search(_ASKS, sentence) is not None
        # "Ship it this week" is no look back.
        if not spans or not (is_question or all(each.end <= today for each in spans)):
            continue
        found = filter(None, (capture.summary(place, name) for name in reversed(names)))
        within = [each for each in found if any(str(span.start) <= each.date < str(span.end) for span in spans)]
        subject = set(claims.key_terms(dates.without_relative(dates.without_dates(sentence))))
        about = [each for each in within if len(subject.intersection(claims.key_terms(each.text))) >= 2]
        chosen = about or (within if len(subject) <= _FEW_TERMS else [])
        if chosen := [each for each in chosen if not orders.find(each.text)][:_MOST_SUMMARIES]:
            return library.as_hits(_as_entry(place, each) for each in chosen)
    return []


def _as_entry(place: Place, summary: Entry) -> Entry:
    title = f"A conversation on {summary.date}"
    return summary._replace(type="summary", title=title, turn_id="", speaker="", vault=place.conversations.root)
