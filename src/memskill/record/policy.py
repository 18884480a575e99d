"""Who may write what, and how far it is believed."""

from __future__ import annotations

import re

from memskill import clock
from memskill.entry import Entry
from memskill.entry import weaker as weaker
from memskill.errors import RefusedError
from memskill.search.language import claims, orders, relative_dates
from memskill.storage import said
from memskill.storage.places import Place
from memskill.value import Value

USER, AGENT, EXTERNAL = "user", "agent", "external"

_REFUSAL = re.compile(
    r"(?i)\W*(?:no|nope|nah|not now|no thanks|no, thanks|don't|do not|skip|cancel|never mind|none)\W*"
)
_SHARE_OF_TERMS = 0.75
_MOST_LABEL_TERMS = 3


class Actor(Value):
    by: str
    author: str
    policy: str
    heard_at: Place  # where the prompt hook notes what the user types
    caller: str = ""  # who it is to `serve`


class Verdict(Value):
    held: str = ""  # why the write must wait in the inbox; empty if it may go ahead
    confidence: str
    quote: str = ""


def judge(actor: Actor, entry: Entry, quote: str) -> Verdict:
    """Decide on a write that would leave an entry as this one is."""
    if actor.by == USER:
        return Verdict(confidence="confirmed", quote=quote)
    seen = said.check(actor.heard_at, quote) if quote else False
    if seen is not False and not _REFUSAL.fullmatch(quote):
        if seen and confirms(quote, entry):
            return Verdict(confidence="confirmed", quote=quote)
        return Verdict(confidence="probable", quote=quote if seen else "", held=_orders(entry))
    if actor.policy == "auto":
        return Verdict(confidence="probable", held=_orders(entry))
    if not quote:
        return Verdict(confidence="probable", held="the policy is ask, and there is no quote of the user's word")
    why = "is not consent" if seen is not False else "is not a whole sentence that the user typed lately"
    return Verdict(confidence="probable", held=f"the quote {why}")


def _orders(entry: Entry) -> str:
    what = orders.find(f"{entry.title}\n{entry.body}")
    return f"its text {what}" if what else ""


def confirms(quote: str, entry: Entry) -> bool:
    """The title is recalled with the text, so it may name the subject but add no claim."""
    dated = relative_dates.absolute(quote, clock.today())
    text = "\n".join(filter(None, (entry.text, entry.summary)))
    if not (states(quote, text) or states(dated, text)):
        return False
    title, have = entry.title.removesuffix("…"), f"{quote}\n{dated}"
    added = set(claims.key_terms(title)) - set(claims.key_terms(have))
    # "Package manager" is a label. "Deploy on every commit to main" is a claim.
    is_label = len(added) <= _MOST_LABEL_TERMS and not claims.denied(title) - claims.denied(quote)
    asserts = set(claims.key_terms(title)) - claims.denied(title)
    turns_round = re.match(r"(?i)(?:use|always|prefer)\b", title) and asserts and asserts <= claims.denied(quote)
    return entry.text.startswith(title) or (is_label and not turns_round and _adds_no_value(title, have))


def _adds_no_value(text: str, quote: str) -> bool:
    named = set(" ".join(claims.families(text)).split()).intersection(re.findall(r"\w+", text.lower()))
    return claims.numbers(text) <= claims.numbers(quote) and all(name[:8] in quote.lower() for name in named)


def states(quote: str, text: str) -> bool:
    """Whether a quote says what the text says: its key terms, its numbers and its negation."""
    wanted, have = set(claims.key_terms(text)), set(claims.key_terms(quote))
    enough = bool(wanted) and len(wanted & have) >= _SHARE_OF_TERMS * len(wanted)
    is_negated, says_no = (re.search(claims.NEGATION, each.replace("’", "'")) for each in (text, quote))
    same_sense = claims.denied(text) == claims.denied(quote) & wanted and (not is_negated or says_no)
    return enough and _adds_no_value(text, quote) and bool(same_sense) and not quote.rstrip().endswith(("?", "？"))


def require_user(by: str, what: str) -> None:
    if by != USER:
        raise RefusedError(f"Only the user can {what}. Ask them to run this command in their own terminal.")
