"""The lasting statements in what a user typed, and the entries that they could become.

Precision comes first, and only English is read.
"""

from __future__ import annotations

import re
from itertools import dropwhile

from memskill import clock
from memskill.conversation import phrases
from memskill.entry import Entry, Value
from memskill.storage.settings import ROUTES
from memskill.text import prompts, prose, secrets, terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from memskill.storage.settings import Settings

PREFERENCE, DECISION, CORRECTION = "preference", "decision", "correction"
ENVIRONMENT, PULL_REQUEST, FIX = "environment", "pull_request", "fix"

_LONGEST_SENTENCE = 400
# Past these a message is mostly pasted, and only the lines before the paste are the user's own.
_MOST_LINES, _MOST_CHARACTERS = 12, 2000
_MARKUP = ("# ", "##", "#!", ">", "|", "<", "{", "[1", "[2", "$ ", "//", "/*", "* @", "---", "@@", "diff ")
_PASTE_STARTS = (*_MARKUP, "Traceback", "File ", "E  ", "at ")
_MOST_IN_PROMPT = 5

_SPELLED = {"can't": "can not", "won't": "will not", "let's": "let us", "lets": "let us", "dont": "do not"}
_SPELLED |= {"im": "i am", "thats": "that is", "its": "it is", "cannot": "can not", "weve": "we have"}
_SPELLED |= {"isnt": "is not", "doesnt": "does not", "arent": "are not", "ive": "i have", "theres": "there is"}
_ENDINGS = {"n't": " not", "'re": " are", "'ve": " have", "'ll": " will", "'m": " am", "'d": " would"}
POINTING = frozenset(["it", "this", "that", "these", "those", "they", "them", "one"])
STARTS_A_RULE = ("always", "never", "we", "i", "use")
WHOLES = ("project", "repo", "repository", "codebase", "app", "service", "machine", "laptop", "client", "team")
_DEFINITE = POINTING | {"the", "a", "an", "x", "its", "me"}
_VERBS = phrases.STATIVE | {"was", "were", "did", "do", "should", "must", "will", "can", "it", "the", "this", "that"}


class Statement(Value):
    kind: str
    text: str  # whole sentences, as they were typed
    title: str = ""  # given only where a rule wrote the text


def in_prompt(settings: Settings, prompt: str) -> list[Statement]:
    """By the user's own patterns too."""
    patterns = {kind: settings.get(f"extract.{kind}") for kind in ("ignore", *ROUTES) if kind != FIX}
    found = find(prompts.read(prompt).typed, patterns)
    return [each for each in found if not _held_a_secret(each)][:_MOST_IN_PROMPT]


def entries(settings: Settings, found: Iterable[Statement], conversation: str, time: str) -> list[Entry]:
    """Each with the type that the user's `route` settings give its kind."""
    from memskill.text import dates

    day, made = clock.local_day(time), []
    for each in found:
        route = settings.get(f"route.{each.kind}")
        if route == "none" or _held_a_secret(each):
            continue
        source = f"conversation:{conversation}"
        entry = Entry(text=each.text, title=each.title, type=route, date=day, created=time, source=source)
        if not each.title:
            # Only a user's statement has no title, and only there does "yesterday" mean a day.
            entry = entry._replace(text=dates.absolute(each.text, day), quote=each.text)
        made.append(entry)
    return made


def _held_a_secret(statement: Statement) -> bool:
    """The agent has the sentence as it was typed, and would be asked to save that."""
    return secrets.MASK in secrets.mask(statement.text)


def _spelled(word: str) -> str:
    if word in _SPELLED or "'" not in word:
        return _SPELLED.get(word, word)
    if word in ("it's", "that's", "there's", "here's"):
        return f"{word[:-2]} is"
    for ending, spelled in _ENDINGS.items():
        if word.endswith(ending):
            return word.removesuffix(ending) + spelled
    return word


class Sentence:
    """One sentence, with what the rules ask about its form."""

    def __init__(self, text: str) -> None:
        self.text = text
        # What is quoted is somebody else's wording, and code is a name.
        bare = re.sub(r'"[^"]{12,}"|“[^”]{12,}”|`[^`]*`', " X ", text.replace("’", "'"))
        self.plain = " ".join(["", *map(_spelled, re.findall(r"\w(?:[\w'./]*\w)?", bare.lower())), ""])
        self.words = self.plain.split()
        self.body = list(dropwhile(lambda word: word in phrases.LEAD_IN, self.words)) or self.words
        self.first = self.body[0] if self.body else ""
        self.forbids = self.body[:2] == ["do", "not"] or self.first == "never"
        self.is_order = self.first in terms.ORDERS and self.body[1:2] not in (["is"], ["are"])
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
        if introduces and not Sentence(line).has(phrases.STANDING + phrases.REMEMBER + ("rules", "conventions")):
            break
        kept.append(line.lstrip("-*• "))
    return "\n".join(kept)


def _is_pull_request(s: Sentence) -> bool:
    if s.is_order and not s.opens("squash merged", "put up"):
        return False
    named = s.has(("pr", "mr", "pull request", "merge request")) or re.search(r"#\d|/pull/\d", s.text)
    is_supposed = s.has(("once", "when", "whenever", "if", "until", "should"))
    return bool(named) and not phrases.PULL_EVENTS.isdisjoint(s.words) and not is_supposed


def _is_decision(s: Sentence) -> bool:
    if s.opens(*(f"we {have}{verb}" for verb in phrases.BECAME for have in ("", "have "))) and s.names_a_tool:
        return True
    if s.has(("decided to",)) and (
        s.has(("decided to take", "decided to try", "decided to look")) or not s.has(("we", "i", "team"))
    ):
        return s.first == "decided"
    if s.has(phrases.DECIDED):
        return not s.is_order or s.opens("change of")
    weighs = s.names_something or s.names_a_tool or s.has(("for", "because", "over", "instead of"))
    if s.opens(*phrases.PROPOSED):
        is_local = s.has(("here", "the first", "the second", "that", "variable")) or s.words[-2:-1] == ["option"]
        return (weighs or s.opens("let us keep", "let us stick")) and not is_local
    if s.has(("is going to be", "are going to be", "will be", "stays")) and not (s.is_order or s.has(phrases.TROUBLE)):
        return (
            (s.names_something or s.has(("called", "named", "we")))
            and "`" not in s.text
            and s.first not in (*POINTING, *phrases.SCENE, "i", "there")
        )
    return bool(re.search(r"(?i)^.{2,40}\b(?:it is|wins)\s*(?:[.,:!]|$)", s.text))


def _forbids_for_good(s: Sentence, *, is_usual: bool) -> bool:
    is_habit = s.first in ("stop", "quit") and "".join(s.body[1:2]).endswith("ing") and not s.has(POINTING)
    return (
        is_usual or is_habit or s.is_generic or s.names_a_tool or s.first in ("prefer", "stick") or s.has(("we", "our"))
    )


def _is_preference(s: Sentence) -> bool:
    if s.has(phrases.STANDING) and not (s.has(phrases.TROUBLE) and s.has(("every time", "each time", "whenever i"))):
        return not s.opens("add a test", "write a test") and not (
            s.has(("should",)) and s.first in ("the", "this", "it")
        )
    if s.has(phrases.LIKING) and not (s.has(("i always", "i never")) and s.has(phrases.TROUBLE)):
        return not s.has(f"i like {word}" for word in (*POINTING, "the", "how")) and not s.opens("i would like")
    if s.first in ("always", "never"):
        return not s.body[1:2] or not s.body[1].endswith("s") or s.body[1] in ("pass", "discuss")
    if s.opens(
        "whenever", "before any", "before you", "when you", "after you", "you should always", "you should never"
    ):
        return True
    is_general = s.has(phrases.THROUGHOUT) or s.opens("every")
    is_practice = s.has(phrases.PRACTICE) and not s.has(("this", "these", "those")) and "`" not in s.text
    if s.forbids or s.opens("stop", "quit", "avoid", "prefer", "stick to", "no more", "only use"):
        return _forbids_for_good(s, is_usual=is_general or is_practice)
    if s.is_order or s.first in phrases.MANNER - {"i"} or s.opens("i want", "i need", "i would like", "by default"):
        is_manner = (s.first in phrases.MANNER or s.opens("make sure", "by default")) and not s.has(("should",))
        if s.first == "use" and s.names_a_tool and not s.has(("to", "here", "this", "it")):
            return True
        return (is_general and (is_manner or is_practice)) or (is_manner and is_practice and not s.has(("the", "a")))
    if s.is_fragment:
        is_ban = s.words[:1] == ["no"] and (is_practice or s.has(("outside",)))
        return is_ban or is_general or (" over " in s.plain and len(s.words) < 7) or (s.has(("only",)) and is_practice)
    is_rule = not phrases.OBLIGED.isdisjoint(s.body[1:6]) and not s.has(phrases.TROUBLE)
    is_about_all = is_general or (is_practice and s.opens(*phrases.PRACTICE))
    return is_rule and s.first not in ("the", "it", "i", "this") and is_about_all


def _is_environment(s: Sentence) -> bool:
    is_wish = s.has(("should", "i want", "we need to", "i need", "going to", "if", "problem"))
    if not s.declares or is_wish or s.first in (POINTING | phrases.SCENE) - {"this", "in", "for"}:
        return False
    if s.has(phrases.OWN_MACHINE) or s.opens("this repo", "this repository", "this project", "this codebase"):
        return True
    in_setting = not phrases.SETTING.isdisjoint(s.words)
    is_mine = s.has(("i am on", "i am in", "i use", "i work", "i am using", "i am running", "of us", "we are on"))
    if s.first in ("we", "our") or is_mine:
        return s.names_something or in_setting or s.names_a_tool or s.opens("we use", "we do not", "we only")
    if s.first == "this":
        return (s.body[1] in WHOLES and (s.names_something or s.names_a_tool or not s.has(("is",)))) or (
            s.words[-1] in WHOLES and s.opens("this is")
        )
    # A name in backticks is one from the code, which says nothing of the world around it.
    is_named = s.names_something and "`" not in s.text
    if s.has(phrases.PLACED) and (s.names_something or in_setting):
        return True
    is_owned = s.has(("our", "my", "we", "team", "vpn"))
    return in_setting and (is_owned or s.names_a_tool or (is_named and s.first not in phrases.SCENE))


def _kind(s: Sentence, *, corrects: bool) -> str:
    if s.is_open or s.is_passing or len(s.text) > _LONGEST_SENTENCE or s.has(("claims", "says that", "according to")):
        return ""
    if _is_pull_request(s):
        return PULL_REQUEST
    if _is_preference(s):
        return CORRECTION if corrects else PREFERENCE
    if _is_decision(s):
        return DECISION
    is_fact = _is_environment(s) or (s.has(phrases.REMEMBER) and not s.is_order and not s.has(phrases.TROUBLE))
    is_claim = s.declares and s.first not in ("i", "you") and not s.has(("should", "i want", "i mean", "i meant"))
    is_claim = is_claim and s.first not in phrases.SCENE
    sets_right = s.contrasts and (s.has(("we", "our", "us", "called")) or s.names_a_tool)
    if (corrects and (is_fact or is_claim)) or (sets_right and is_claim):
        return CORRECTION
    return ENVIRONMENT if is_fact else ""


def _chosen(text: str, patterns: Mapping[str, str]) -> str:
    for kind, pattern in patterns.items():
        if pattern and re.search(pattern, text, re.IGNORECASE):
            return kind
    return ""


def _objects(s: Sentence) -> bool:
    says_no = re.match(r"(?i)(?:no|again)[,.:!]|no (?:no|we|it|the)\b|nope|actually|wrong", s.text) is not None
    return (says_no or s.has(phrases.CORRECTING)) and not s.is_open and not s.is_order


def _span(sentences: list[Sentence], at: int, used: int) -> tuple[int, int]:
    """The first and last sentence of a statement. "That goes for all new code" says nothing without its neighbour."""
    s, first, last = sentences[at], at, at
    leans_back = at - 1 > used and (s.first in POINTING or s.has(("do that", "treat that")) or s.is_thin)
    if leans_back and not sentences[at - 1].is_open:
        first -= 1
    following = sentences[at + 1] if at + 1 < len(sentences) else None
    if following and not following.is_open and (s.is_thin or following.first in POINTING):
        last += 1
    return first, last


def find(message: str, patterns: Mapping[str, str] | None = None) -> list[Statement]:
    """`patterns` are the user's own, by kind, and are tried first. The kind `ignore` drops a sentence."""
    found: list[Statement] = []
    for line in _typed(message).split("\n"):
        sentences = [Sentence(text) for text in prose.sentences(line)]
        corrects = False
        used = -1  # the last sentence that is part of a statement
        for at, s in enumerate(sentences):
            corrects = corrects or _objects(s)
            own = _chosen(s.text, patterns or {})
            kind = own or _kind(s, corrects=corrects)
            if kind in ("", "ignore") or at <= used:
                continue
            first, last = _span(sentences, at, used)
            span = sentences[first : last + 1]
            least = 1 if s.first in STARTS_A_RULE or s.forbids else 2
            is_echo = at > 0 and at - 1 == used and s.has(("that", "this")) and s.substance < 4
            if own or (sum(each.substance for each in span) >= least and not is_echo):
                found.append(Statement(kind=kind, text=" ".join(each.text for each in span)))
                used = last
    return found
