"""One sentence, with what the rules ask about its form."""

from __future__ import annotations

import re

from memskill.conversation.extraction import phrases

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_SPELLED = {"can't": "can not", "won't": "will not", "let's": "let us", "lets": "let us", "dont": "do not"}
_SPELLED |= {"im": "i am", "thats": "that is", "its": "it is", "cannot": "can not", "weve": "we have"}
_SPELLED |= {"isnt": "is not", "doesnt": "does not", "arent": "are not", "ive": "i have", "theres": "there is"}
_ENDINGS = {"n't": " not", "'re": " are", "'ve": " have", "'ll": " will", "'m": " am", "'d": " would"}
POINTING = frozenset(["it", "this", "that", "these", "those", "they", "them", "one"])
STARTS_A_RULE = ("always", "never", "we", "i", "use")
WHOLES = ("project", "repo", "repository", "codebase", "app", "service", "machine", "laptop", "client", "team")
_DEFINITE = POINTING | {"the", "a", "an", "x", "its", "me"}
_VERBS = phrases.STATIVE | {"was", "were", "did", "do", "should", "must", "will", "can", "it", "the", "this", "that"}


def _spelled(word: str) -> str:
    if word in _SPELLED or "'" not in word:
        return _SPELLED.get(word, word)
    if word in ("it's", "that's", "there's", "here's"):
        return f"{word[:-2]} is"
    return next((word.removesuffix(end) + full for end, full in _ENDINGS.items() if word.endswith(end)), word)


class Sentence:
    def __init__(self, text: str) -> None:
        self.text = text
        # What is quoted is somebody else's wording, and code is a name.
        bare = re.sub(r'"[^"]{12,}"|“[^”]{12,}”|`[^`]*`', " X ", text.replace("’", "'"))
        self.plain = " ".join(["", *map(_spelled, re.findall(r"\w(?:[\w'./]*\w)?", bare.lower())), ""])
        self.words = self.plain.split()
        self.body = self.words[next((n for n, word in enumerate(self.words) if word not in phrases.LEAD_IN), 0) :]
        self.first = next(iter(self.body), "")
        self.forbids = self.body[:2] == ["do", "not"] or self.first == "never"
        self.is_order = self.first in phrases.ORDERS and self.body[1:2] not in (["is"], ["are"])
        self.names_something = bool(re.search(r"(?<!^)\s(?!I\b)[a-z]?[A-Z]|\w[./:]\w|\d|`", text))

    def has(self, listed: Iterable[str]) -> bool:
        return any(f" {phrase} " in self.plain for phrase in listed)

    def opens(self, *listed: str) -> bool:
        return f"{' '.join(self.body[:6])} ".startswith(tuple(f"{phrase} " for phrase in listed))

    @property
    def is_open(self) -> bool:
        """Whether it asks or supposes."""
        asks = self.first in phrases.ASKING and not self.opens("any time", "any new")
        return asks or self.text.rstrip(")\"' ").endswith(("?", "？")) or self.has(phrases.SUPPOSING)

    @property
    def is_passing(self) -> bool:
        about_here = self.has(tuple(f"for this {whole}" for whole in WHOLES))
        return self.has(phrases.PASSING) and not about_here and not self.has(phrases.STANDING)

    @property
    def declares(self) -> bool:
        """Whether it says how something is, and not that something is amiss."""
        is_stative = not phrases.STATIVE.isdisjoint(self.body[1:]) or self.opens(*(f"we {v}" for v in phrases.BECAME))
        return is_stative and not (self.is_order or self.is_open or self.is_passing or self.has(phrases.TROUBLE))

    @property
    def names_a_tool(self) -> bool:
        """One of those between which a project chooses."""
        from memskill.text import terms

        return bool(terms.families(self.text))

    @property
    def is_generic(self) -> bool:
        """Whether its object is a kind, as in "don't use mocks", and no one thing, as in "don't use the mock"."""
        rest = self.body[2 if self.first == "do" else 1 :]
        is_definite = not _DEFINITE.isdisjoint(rest[:3]) or self.has(("here", "there", "now"))
        return not is_definite and any(word.endswith("s") and len(word) > 3 for word in rest[:4])

    @property
    def is_fragment(self) -> bool:
        """Whether it has no verb that we know, as in "tabs over spaces"."""
        return not self.is_order and _VERBS.isdisjoint(self.body) and not self.has(phrases.TROUBLE)

    @property
    def contrasts(self) -> bool:
        """As "it's yarn, not npm" does."""
        return bool(re.search(r"(?i)(?:\w,| on \w+| use \w+) (?:not|no|never) \w", self.text))

    @property
    def is_thin(self) -> bool:
        """Whether it needs a neighbour to say anything. "Always use pnpm" is short, and does not."""
        is_whole = (self.forbids or self.first in STARTS_A_RULE) and POINTING.isdisjoint(self.body[1:])
        return self.substance < 3 and not (is_whole and self.substance and not self.has(("decided", "agreed")))

    @property
    def substance(self) -> int:
        from memskill.text.terms import COMMON, STOP

        return sum(1 if word in COMMON else 2 for word in self.words if word not in STOP) // 2
