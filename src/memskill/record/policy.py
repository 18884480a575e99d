"""Who may write what, and how far it is believed."""

from __future__ import annotations

import re

from memskill.entry import CONFIDENCES
from memskill.errors import RefusedError
from memskill.search.language.terms import common_terms, entry_terms
from memskill.storage import said
from memskill.storage.places import Place
from memskill.value import Value

USER, AGENT, EXTERNAL = "user", "agent", "external"

_NEGATION = re.compile(
    r"(?i)\b(?:not|no|never|avoid|without|stop|instead of|rather than|cannot|dont)\b|n't\b|不|别|別|ない"
)
_REFUSAL = re.compile(r"(?i)\W*(?:no|nope|nah|not now|no thanks|no, thanks|don't|do not|skip|cancel|never mind)\W*")
_SHARE_OF_TERMS = 0.75


class Actor(Value):
    by: str
    author: str
    policy: str
    heard_at: Place  # where the prompt hook notes what the user types


class Verdict(Value):
    held: str = ""  # why the write must wait in the inbox; empty if it may go ahead
    confidence: str
    quote: str = ""


def judge(actor: Actor, text: str, quote: str) -> Verdict:
    """Decide on a write that would make an entry say `text`."""
    if actor.by == USER:
        return Verdict(confidence="confirmed", quote=quote)
    seen = said.check(actor.heard_at, quote) if quote else False
    if seen is not False and not _REFUSAL.fullmatch(quote):
        confirmed = bool(seen) and states(quote, text)
        return Verdict(confidence="confirmed" if confirmed else "probable", quote=quote if seen else "")
    if actor.policy == "auto":
        return Verdict(confidence="probable")
    if not quote:
        return Verdict(confidence="probable", held="the policy is ask, and there is no quote of the user's word")
    why = "is not consent" if seen is not False else "is not a whole sentence that the user typed lately"
    return Verdict(confidence="probable", held=f"the quote {why}")


def _key_terms(text: str) -> list[str]:
    common = common_terms()
    return [term for term in entry_terms(_NEGATION.sub(" ", text)) if term not in common]


def _denied(text: str) -> set[str]:
    """The first key term after each negation, within its clause."""
    clauses = (re.split(r"[,;]|\.\s", rest)[0] for rest in _NEGATION.split(text.replace("’", "'"))[1:])
    return {terms[0] for clause in clauses if (terms := _key_terms(clause))}


def states(quote: str, text: str) -> bool:
    """Whether a quote says what the text says: its key terms, its numbers and its negation."""
    wanted, have = set(_key_terms(text)), set(_key_terms(quote))
    numbers = set(re.findall(r"\d+(?:\.\d+)*", text)) <= set(re.findall(r"\d+(?:\.\d+)*", quote))
    enough = bool(wanted) and len(wanted & have) >= _SHARE_OF_TERMS * len(wanted)
    same_sense = _denied(text) == _denied(quote) & wanted and (not _NEGATION.search(text) or _NEGATION.search(quote))
    return enough and numbers and bool(same_sense) and not quote.rstrip().endswith(("?", "？"))


def weaker(first: str, second: str) -> str:
    return max(first, second, key=CONFIDENCES.index)


def require_user(by: str, what: str) -> None:
    if by != USER:
        raise RefusedError(f"Only the user can {what}. Ask them to run this command in their own terminal.")
