"""The lasting statements in what a user typed. Precision comes first, and only English is read."""

from __future__ import annotations

import re

from memskill.record.extraction import phrases
from memskill.search.language import prose
from memskill.value import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

PREFERENCE, DECISION, CORRECTION = "preference", "decision", "correction"
ENVIRONMENT, PULL_REQUEST, FIX = "environment", "pull_request", "fix"

_LONGEST_SENTENCE = 400
# Past these a message is mostly pasted, and only the lines before the paste are the user's own.
_MOST_LINES, _MOST_CHARACTERS = 12, 2000
_PASTE_STARTS = (
    "#",
    ">",
    "|",
    "<",
    "$ ",
    "//",
    "/*",
    "* @",
    "Traceback",
    "File ",
    "E  ",
    "at ",
    "---",
    "diff ",
    "@@",
    "{",
)
_SPELLED = {"can't": "can not", "won't": "will not", "let's": "let us", "lets": "let us", "dont": "do not"}
_SPELLED |= {"im": "i am", "thats": "that is", "its": "it is", "cannot": "can not", "weve": "we have"}
_ENDINGS = {"n't": " not", "'re": " are", "'ve": " have", "'ll": " will", "'m": " am", "'d": " would"}
_POINTING = frozenset(["it", "this", "that", "these", "those", "they", "them", "one"])
_STARTS_A_RULE = ("always", "never", "we", "i", "use")
_WHOLES = ("project", "repo", "repository", "codebase", "app", "service", "machine", "laptop", "client", "team")


class Statement(Value):
    kind: str
    text: str  # whole sentences, as they were typed
    title: str = ""  # given only where a rule wrote the text


def _typed(message: str) -> str:
    """The lines that the user wrote, as far as they can be told from those that were pasted."""
    kept: list[str] = []
    blocks = message.split("```")[::2]
    is_long = sum(block.count("\n") for block in blocks) >= _MOST_LINES or sum(map(len, blocks)) > _MOST_CHARACTERS
    for line in "\n".join(blocks).split("\n")[: 3 if is_long else None]:
        if (
            line.startswith(("    ", "\t"))
            or line.lstrip().startswith(_PASTE_STARTS)
            or line.rstrip().endswith(("{", ";"))
        ):
            if is_long or not line.startswith(">"):
                break
            continue
        introduces = line.rstrip().endswith(":")
        if introduces and not _Sentence(line).has(phrases.STANDING + phrases.REMEMBER + ("rules", "conventions")):
            break
        kept.append(line.lstrip("-*• "))
    return "\n".join(kept)


def _spelled(word: str) -> str:
    if word in _SPELLED or "'" not in word:
        return _SPELLED.get(word, word)
    if word in ("it's", "that's", "there's", "here's"):
        return f"{word[:-2]} is"
    return next((word.removesuffix(end) + full for end, full in _ENDINGS.items() if word.endswith(end)), word)


class _Sentence:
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

    def has(self, listed: tuple[str, ...]) -> bool:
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
        about_here = self.has(tuple(f"for this {whole}" for whole in _WHOLES))
        return self.has(phrases.PASSING) and not about_here and not self.has(phrases.STANDING)

    @property
    def declares(self) -> bool:
        """Whether it says how something is, and not that something is amiss."""
        is_stative = not phrases.STATIVE.isdisjoint(self.body[1:]) or self.opens(*(f"we {v}" for v in phrases.BECAME))
        return is_stative and not (self.is_order or self.is_open or self.is_passing or self.has(phrases.TROUBLE))

    @property
    def names_a_tool(self) -> bool:
        """One of those between which a project chooses."""
        from memskill.search.language import claims

        return bool(claims.families(self.text))

    @property
    def bans_a_kind(self) -> bool:
        """As "don't use mocks" does, and "don't use the mock" does not."""
        return (
            self.body[:3] == ["do", "not", "use"]
            and len(self.body) == 4
            and self.body[3] not in (*_POINTING, "x")
            and self.body[3].endswith("s")
        )

    @property
    def is_thin(self) -> bool:
        """Whether it needs a neighbour to say anything. "Always use pnpm" is short, and does not."""
        is_whole = (self.forbids or self.first in _STARTS_A_RULE) and _POINTING.isdisjoint(self.body[1:])
        return self.substance < 3 and not (is_whole and self.substance and not self.has(("decided", "agreed")))

    @property
    def substance(self) -> int:
        from memskill.search.language.words import COMMON, STOP

        return sum(1 if word in COMMON else 2 for word in self.words if word not in STOP) // 2


def _is_pull_request(s: _Sentence) -> bool:
    if s.is_order and not s.opens("squash merged", "put up"):
        return False
    named = s.has(("pr", "mr", "pull request", "merge request")) or re.search(r"#\d|/pull/\d", s.text)
    return bool(named) and not phrases.PULL_EVENTS.isdisjoint(s.words) and not s.has(("once", "when", "if", "until"))


def _is_decision(s: _Sentence) -> bool:
    if s.opens(*(f"we {have}{verb}" for verb in phrases.BECAME for have in ("", "have "))) and s.names_a_tool:
        return True
    if s.has(phrases.DECIDED):
        return not s.is_order or s.opens("change of")
    weighs = (
        s.names_something or s.has(("for", "because", "over", "instead of")) or s.opens("let us keep", "let us stick")
    )
    if s.opens(*phrases.PROPOSED):
        return weighs and not s.has(("here", "the first", "the second", "option", "that", "variable"))
    return bool(re.search(r"(?i)^.{2,40}\b(?:it is|wins)\s*(?:[.,:!]|$)", s.text))


def _is_preference(s: _Sentence) -> bool:
    if s.has(phrases.STANDING) and not (s.has(phrases.TROUBLE) and s.has(("every time", "each time", "whenever i"))):
        return not s.opens("add a test", "write a test")
    if s.has(phrases.LIKING):
        return not s.has(tuple(f"like {word}" for word in (*_POINTING, "the", "how"))) and not s.opens("i would like")
    if s.first in ("always", "never"):
        return not s.body[1:2] or not s.body[1].endswith("s") or s.body[1] in ("pass", "discuss")
    is_general = s.has(phrases.THROUGHOUT) or s.opens("every")
    if s.opens("whenever", "before any", "before you", "when you", "after you", "if you ever"):
        return True
    is_practice = s.has(phrases.PRACTICE) and not s.has(("this", "these", "those")) and "`" not in s.text
    if s.forbids or s.opens("stop", "avoid", "prefer", "stick to", "no more", "only use"):
        return (
            is_general
            or is_practice
            or s.names_a_tool
            or s.first in ("prefer", "stick")
            or s.has(("we",))
            or s.bans_a_kind
        )
    if s.is_order or s.opens("i want", "i need", "i would like"):
        uses = s.first in ("use", "keep", "write", "follow", "respond", "reply", "answer", "name", "i")
        if s.first == "use" and s.names_a_tool and not s.has(("to", "here", "this", "it")):
            return True
        return (is_general and (uses or is_practice)) or (uses and is_practice and not s.has(("the", "a")))
    is_rule = not phrases.OBLIGED.isdisjoint(s.body[1:6]) and not s.has(phrases.TROUBLE)
    return (
        is_rule and s.first not in ("the", "it", "i") and (is_general or (is_practice and s.opens(*phrases.PRACTICE)))
    )


def _is_environment(s: _Sentence) -> bool:
    if (
        not s.declares
        or s.first in {*_POINTING, "if", "when"} - {"this"}
        or s.has(("should", "i want", "we need to", "i need", "going to"))
    ):
        return False
    is_ours = s.first in ("we", "our") or s.opens("i am on", "i am in", "i use", "i work", "i am using", "i am running")
    in_setting = not phrases.SETTING.isdisjoint(s.words)
    if is_ours:
        return s.names_something or in_setting or s.opens("we use", "we do not", "we only")
    if s.first == "this":
        return s.body[1] in _WHOLES
    is_placed = s.has(phrases.PLACED) and (s.names_something or in_setting)
    is_owned = s.has(("our", "my", "we", "this machine", "this laptop"))
    is_named = s.names_something or is_owned or (in_setting and s.names_a_tool)
    return is_placed or (in_setting and is_named and "`" not in s.text[:2])


def _kind(s: _Sentence, *, corrects: bool, is_told: bool) -> str:
    if s.is_open or s.is_passing or len(s.text) > _LONGEST_SENTENCE:
        return ""
    if _is_pull_request(s):
        return PULL_REQUEST
    if _is_preference(s):
        return CORRECTION if corrects else PREFERENCE
    if _is_decision(s):
        return DECISION
    is_fact = _is_environment(s) or (is_told and not s.is_order and not s.has(phrases.TROUBLE))
    if corrects and (
        is_fact or (s.declares and s.first not in ("i", "you") and not s.has(("should", "i want", "i mean", "i meant")))
    ):
        return CORRECTION
    return ENVIRONMENT if is_fact else ""


def _chosen(text: str, patterns: Mapping[str, str]) -> str:
    return next((kind for kind, pattern in patterns.items() if pattern and re.search(pattern, text, re.IGNORECASE)), "")


def find(message: str, patterns: Mapping[str, str] | None = None) -> list[Statement]:
    """`patterns` are the user's own, by kind, and are tried first. The kind `ignore` drops a sentence."""
    found: list[Statement] = []
    for line in _typed(message).split("\n"):
        said = [_Sentence(text) for text in prose.sentences(line)]
        corrects = is_told = False
        used = -1
        for at, s in enumerate(said):
            objects = s.has(phrases.CORRECTING) or s.words[:1] in (["no"], ["nope"], ["actually"], ["wrong"])
            corrects = corrects or (objects and not s.is_open and not s.is_order)
            is_told = s.has(phrases.REMEMBER)
            own = _chosen(s.text, patterns or {})
            kind = own or _kind(s, corrects=corrects, is_told=is_told)
            if kind in ("", "ignore") or at <= used:
                continue
            # "That goes for all new code" and "Change of plan." say nothing without their neighbour.
            leans_back = at - 1 > used and (s.first in _POINTING or s.has(("do that", "treat that")) or s.is_thin)
            first = at - 1 if leans_back and not said[at - 1].is_open else at
            following = said[at + 1] if at + 1 < len(said) else None
            goes_on = following and not following.is_open and (s.is_thin or following.first in _POINTING)
            span = said[first : at + 1 + bool(goes_on)]
            least = 1 if s.first in _STARTS_A_RULE or s.forbids else 2
            is_echo = at and at - 1 == used and s.has(("that", "this")) and s.substance < 4
            if own or (sum(each.substance for each in span) >= least and not is_echo):
                found.append(Statement(kind=kind, text=" ".join(each.text for each in span)))
                used = at + bool(goes_on)
    return found
