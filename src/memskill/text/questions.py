"""What the wording of a question or a turn gives away, beyond its terms. English only: other text scores zero."""

from __future__ import annotations

import re
from collections.abc import Collection

from memskill.text import prose
from memskill.text.terms import COMMON, STOP, has_subject

# How much of a turn is read. A pasted log says no more about its speaker after this.
_READ = 2000
_QUESTION_MARKS = ("?", "\uff1f")
_WORD = re.compile(r"\w+")
_FIRST_PERSON = frozenset(("i", "me", "my", "we", "our"))
_SECOND_PERSON = frozenset(("you", "your"))

# These speakers' names are also everyday subjects, as in "the user model".
_ROLES = frozenset(("user", "assistant", "human", "agent", "ai", "model", "bot", "system", "tool", "developer"))
_SAYS = r"(?:say|said|tell|told|ask|mention|suggest|recommend|propose|explain|want|prefer|decide)(?:s|d|ed)?"

_ASKS_TIME = re.compile(
    r"(?i)^\W*when\b|\bhow long\b|\b(?:what|which) (?:year|month|week|day|date|time)\b"
    r"|\bhow many (?:days|weeks|months|years)\b"
)
_ASKS_NUMBER = re.compile(r"(?i)\bhow (?:many|much|long|old|often)\b")
_ASKS_NAME = re.compile(r"(?i)\b(?:where|which|who|name[ds]?|called)\b")
_ASKS_PRESENT = re.compile(r"(?i)\b(?:current(?:ly)?|now(?:adays)?|still|latest|newest|most recent(?:ly)?|any ?more)\b")
_TIME = re.compile(
    r"(?i)\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|the other day|(?:week|weekend|month|year)s?"
    r"|(?:last|next|this|past) (?:night|spring|summer|autumn|fall|winter|tues|thurs|fri)"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:19|20)\d\d)\b"
)
_NUMBER = re.compile(r"(?i)\b(?:\d+|two|three|four|five|six|seven|eight|nine|ten|twice|second|third)\b")
_NAME = re.compile(r"(?<=[a-z,] )\"?([A-Z][a-z]+)")


def questions(text: str) -> str:
    """The sentences that ask something, from the end of a turn, where the next one takes it up."""
    if not any(mark in text for mark in _QUESTION_MARKS):
        return ""
    return " ".join(part for part in prose.sentences(text[-_READ:], prose.EVERY_STOP) if part.endswith(_QUESTION_MARKS))


def plain_words(text: str) -> list[str]:
    """The opening words of a turn, in lower case."""
    return _WORD.findall(text[:_READ].lower())


def self_reference(words: Collection[str]) -> float:
    """From -1, all about the listener, to 1, all about the speaker."""
    mine = sum(word in _FIRST_PERSON for word in words)
    yours = sum(word in _SECOND_PERSON for word in words)
    return (mine - yours) / (mine + yours + 1)


class Question:
    """A query, read for whom it is about and what kind of answer it wants."""

    def __init__(self, text: str, speakers: Collection[str]) -> None:
        lower = text.lower()
        patterns = {name: _mention(name) for name in speakers if name.strip() and name.lower() in lower}
        named = sorted((found.start(), name) for name, mention in patterns.items() if (found := mention.search(text)))
        # The first name in a question is nearly always its subject.
        self.speaker = named[0][1] if named else None
        # Speakers use each other's names and not their own, so a name as a term finds the wrong side.
        self.subject = text
        # Put to its subject, a question reads like the ones that turns answer.
        self.addressed = text
        for _, name in named:
            self.subject = patterns[name].sub(" ", self.subject)
            self.addressed = patterns[name].sub(lambda found: "your" if found["owns"] else "you", self.addressed)
        # Such a word says when, not what. As a term it would find whatever was once called current.
        self.is_about_present = bool(_ASKS_PRESENT.search(text))
        if has_subject(timeless := _ASKS_PRESENT.sub(" ", self.subject)):
            self.subject = timeless
        self._speakers = speakers
        self._wants_time = bool(_ASKS_TIME.search(text))
        self._wants_number = bool(_ASKS_NUMBER.search(text))
        self._wants_name = bool(_ASKS_NAME.search(text))

    def fits(self, text: str) -> bool:
        """Whether a turn holds the kind of thing asked for: a time, a number, or a name other than a speaker's."""
        text = text[:_READ]
        if (self._wants_time and _TIME.search(text)) or (self._wants_number and _NUMBER.search(text)):
            return True
        names = _NAME.findall(text) if self._wants_name else []
        return any(not any(speaker.startswith(name) for speaker in self._speakers) for name in names)


def _mention(speaker: str) -> re.Pattern[str]:
    name, lower = re.escape(speaker), speaker.lower()
    owns = r"(?P<owns>['\u2019]s\b)?"
    if lower in _ROLES:
        return re.compile(rf"(?i)\b(?:the )?{name}(?= {_SAYS}\b){owns}")
    # "Will" is a person and "will" is not.
    cased = re.escape(speaker.title()) if lower in STOP or lower in COMMON else f"(?i:{name})"
    return re.compile(rf"(?<!\w){cased}(?!\w){owns}")
