"""Whose word a write needs, how far it is believed, and whether the user has agreed to those very words."""

from __future__ import annotations

import re
from collections.abc import Collection

from memskill.entry import Entry, Value
from memskill.errors import RefusedError
from memskill.storage import inbox, sessions
from memskill.storage.places import Place
from memskill.text import claims, orders, sameness

USER, AGENT, EXTERNAL = "user", "agent", "external"
NO_WORD = "the policy is ask, and there is no quote of the user's word"
NOT_APPROVED = "it would change shared memory in words that the user has not seen"
_OPPOSITE = "it may say the opposite of the quote"

# An answer that these do not know is no yes, which is the safe side: the write waits in the inbox.
_YES = r"(?:y|yes|yeah|yep|yup|ja|oui|s[ií]|sim|да|はい|好|是|네|👍)"
# These also open a new request, as in "ok now fix the login", so they count only in a short answer.
_SHORT_YES = (
    r"(?:ok|okay|sure|fine|agreed|correct|lgtm|go ahead|do it|please do|sounds good|looks good"
    r"|(?:please )?(?:save|record|remember|keep) (?:it|that|this|them|both))"
)
_MOST_SHORT_WORDS = 4
_PICK = r"all|\d+(?:[-,\s]+(?:and )?\d+)*"
_NO = r"(?:no|nope|nah|not now|don't|do not|skip|cancel|never mind|none)"
_MOST_LABEL_TERMS = 3


class Actor(Value):
    by: str
    author: str
    policy: str
    heard_at: Place  # where the prompt hook notes what the user types
    caller: str = ""  # who it is to `serve`


class Verdict(Value):
    held: str = ""  # why the write must wait in the inbox; empty if it may go ahead
    confidence: str = "probable"
    quote: str = ""
    is_yes: bool = False  # the user answered with a yes
    may_share: bool = False  # the user said or saw these words, or the policy asks nobody


def judge(actor: Actor, entry: Entry, quote: str, old: Entry | None = None, *, is_typed: bool = False) -> Verdict:
    """Decide on a write that would leave an entry as this one is. `old` is the entry that it changes.

    With `is_typed`, the quote was found in a captured prompt. It may be of any age, and so is no answer to anything.
    """
    if actor.by == USER:
        return Verdict(confidence="confirmed", quote=quote, is_yes=True, may_share=True)
    verdict = _by_quote(actor.heard_at, entry, quote, old, is_typed) if quote else Verdict(held=NO_WORD)
    if actor.policy == "auto":
        verdict = verdict._replace(held=_OPPOSITE if verdict.held == _OPPOSITE else "", may_share=True)
    if verdict.confidence != "confirmed" and (what := orders.find(f"{entry.title}\n{entry.body}")):
        return verdict._replace(held=verdict.held or f"its text {what}")
    return verdict


def _by_quote(place: Place, entry: Entry, quote: str, old: Entry | None, is_typed: bool) -> Verdict:
    is_heard = is_typed or sessions.is_listening(place)
    if is_heard and not (is_typed or sessions.was_typed(place, quote)):
        return Verdict(held="the quote is not a whole sentence that the user typed lately")
    # What no hook heard is only the agent's report, and is not kept as the user's.
    kept = quote if is_heard else ""
    if is_text(quote, entry.text):
        if any(sameness.compare(quote, part) == sameness.OPPOSITE for part in (entry.title, entry.summary) if part):
            return Verdict(held=_OPPOSITE, quote=kept)
        is_theirs = _only_labels(entry, quote)
        confidence = "confirmed" if is_heard and is_theirs else "probable"
        return Verdict(confidence=confidence, quote=kept, may_share=is_theirs)
    if _is_no(quote) or quote.rstrip().endswith(("?", "？")):
        return Verdict(held="the quote is not consent")
    if _is_yes(quote) and not is_typed and (not is_heard or sessions.is_latest_prompt(place, quote)):
        return Verdict(is_yes=True, may_share=not is_heard or sessions.was_shown(place, entry.text))
    if sameness.compare(quote, entry.text) == sameness.OPPOSITE:
        return Verdict(held=_OPPOSITE, quote=kept)
    if is_heard and not _is_about(quote, entry, *([old] if old else [])):
        why = "is a yes, but not the user's latest prompt" if _is_yes(quote) else "is no yes, and not about this"
        return Verdict(held=f"the quote {why}")
    return Verdict(quote=kept)


def is_text(quote: str, text: str) -> bool:
    """Whether a quote is the text, but for case, runs of spaces and a final full stop."""
    first, second = (" ".join(each.casefold().split()).removesuffix(".").removesuffix("。") for each in (quote, text))
    return bool(first) and first == second


def _only_labels(entry: Entry, quote: str) -> bool:
    """They are recalled with the text. "Package manager" is a label, and "Deploy on every commit" a claim."""
    for label in (entry.title.removesuffix("…"), entry.summary):
        added = set(claims.key_terms(label)) - set(claims.key_terms(quote))
        if not entry.text.startswith(label) and (len(added) > _MOST_LABEL_TERMS or re.search(r"\d", " ".join(added))):
            return False
    return True


def _is_about(quote: str, *entries: Entry) -> bool:
    theirs = {term for entry in entries for term in claims.key_terms(f"{entry.title}\n{entry.body}")}
    return not theirs.isdisjoint(claims.key_terms(quote)) or any(entry.id and entry.id in quote for entry in entries)


def _answer(quote: str) -> str:
    return quote.casefold().replace("’", "'").strip(" \"'.!。！")


def _is_no(quote: str) -> bool:
    return re.fullmatch(rf"{_NO}(?:\W+thanks)?", _answer(quote)) is not None


def _has_reservation(quote: str) -> bool:
    return re.search(rf"{claims.NEGATION}|[?？]|\bbut\b", _answer(quote)) is not None


def _is_yes(quote: str) -> bool:
    answer = _answer(quote)
    is_short = len(answer.split()) <= _MOST_SHORT_WORDS and re.match(rf"{_SHORT_YES}\b", answer)
    opens = re.match(rf"{_YES}(?![a-z])", answer) or is_short or re.fullmatch(_PICK, answer)
    return bool(opens) and not _has_reservation(quote)


def lacks_consent(
    actor: Actor, quote: str, verbs: Collection[str], about: Entry | None = None, *, takes_no: bool = False
) -> str:
    """Why a quote is not the user's answer that something be done; or an empty string if it is.

    It is their latest prompt: a yes, or a request that has one of these verbs and names what it is `about`.
    """
    if actor.by == USER:
        return ""
    if not quote:
        return NO_WORD
    if not sessions.is_listening(actor.heard_at):
        return "the quote is not consent" if _is_no(quote) and not takes_no else ""
    if not sessions.is_latest_prompt(actor.heard_at, quote):
        return "the quote is not the user's latest prompt"
    asks = not set(verbs).isdisjoint(re.findall(r"\w+", _answer(quote))) and not _has_reservation(quote)
    if _is_yes(quote) or (asks and (about is None or _is_about(quote, about))):
        return ""
    return "" if takes_no and re.match(rf"{_NO}\b", _answer(quote)) else "the quote is not consent"


def holds(actor: Actor, quote: str, verbs: Collection[str], about: Entry | None = None) -> str:
    """Why a removal or the like must wait, if it must."""
    return "" if actor.policy == "auto" else lacks_consent(actor, quote, verbs, about)


def stored(entry: Entry) -> Entry:
    """An entry as its file gets it. The quote behind an agent's rewording goes to private state."""
    return inbox.set_quote_aside(entry) if (entry.by, entry.confidence) == (AGENT, "probable") else entry


# Commands whose name says what they are about, and not what they do.
_GROUPS = ("inbox", "project")


def require_word(actor: Actor, quote: str, command: str, *, takes_no: bool = False) -> None:
    """The user's latest prompt must be a yes or ask for this very command. To turn something down, a no serves too."""
    verbs = [word for word in command.split()[1:] if word.isalpha() and word.islower() and word not in _GROUPS]
    if why := lacks_consent(actor, quote, verbs, takes_no=takes_no):
        raise RefusedError(
            f"This needs the user's word{f', and {why}' if quote else ''}. Ask them, and pass their answer, as they "
            f"typed it, with --quote; or ask them to run `{command}`."
        )
