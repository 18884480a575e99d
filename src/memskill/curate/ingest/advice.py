"""The passages of a document that could be acted on, in its own words. An agent can distil better ones."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from memskill.curate.ingest import outline
from memskill.entry import Entry, lead
from memskill.kinds import PURGED_MARK
from memskill.text.claims import statements
from memskill.text.terms import ORDERS, entry_terms

FEWEST, MOST = 3, 10
_LONGEST, _FEWEST_TERMS = 1500, 4
_VERBS = (ORDERS - {"see", "look", "read", "list", "name", "comment", "document", "test", "port", "log"}) | {
    *("always", "never", "don't", "ensure", "enable", "disable", "restart", "configure", "pin", "store", "rotate"),
    *("verify", "limit", "specify", "define", "choose", "raise", "lower", "drain", "cache", "validate", "back"),
}
_CUES = (
    (2, r"(?i)\b(?:must|should|never|always|avoid|do not|don't|(?:make|be) sure|(?:needs?|have|has) to)\b"),
    (2, r"必[須须]|務必|务必|不要|避免|建[議议]|[應应][該该]|[請请]|ください|必ず|べき"),
    (1, r"(?i)\b(?:(?:you|we) can|instead|prefer|recommend\w*|otherwise|unless|because)\b"),
    (1, r"(?i)\b(?:warning|caution|note|tip|important)\b"),
    (1, r"(?i)\b(?:errors?|fails?|fix(?:es)?|workaround|pitfall|gotcha|deprecated)\b"),
    (1, r"`[^`\n]+`|(?m:^(?: {4}|\$ )\S)"),
    (1, r"(?m)^ *(?:```|~~~)|^2[.)] "),
    # It leans on what came before, so it would not stand alone.
    (-1, r"(?i)^(?:this|that|these|those|it|they|here|now|then|and|but|or|so|for example)\b"),
    (-2, r"(?i)\b(?:above|below|previous section|next section|was (?:first|founded|created|written))\b"),
)
_CHAFF = r"(?i)copyright|©|all rights reserved|licensed under|subscribe to our|\bh/t\b|\A\s*(?:\||\[?!\[|\[[^\]]+\]:|<)"
_PLAIN_HEADING = r"(?i)page \d+|intro\w*|overview|usage|notes?|tips?|examples?|summary|background|faq|steps|details"


def _passages(text: str) -> Iterator[str]:
    """The bullets of a list stand alone, unless a line introduces them."""
    for _, quoted in outline.blocks(text):
        block = re.sub(r"(?m)^> ?", "", quoted) if quoted.startswith(">") else quoted
        is_list = re.match(r"[-*+] ", block) and "```" not in block
        for part in re.split(r"(?m)^[-*+] +", block) if is_list else [block]:
            is_prose = not re.search(r"```|~~~|\n(?:[^\S\n]*[-*+|>$]|[^\S\n]*\d+[.)]| {4})", part)
            yield " ".join(part.split()) if is_prose else part.strip()


def _worth(passage: str) -> int | None:
    """None for what is no statement at all."""
    said = statements(passage)
    is_question = all(each[-1] in "?？" for each in said)
    if is_question or len(passage) > _LONGEST or PURGED_MARK in passage or re.search(_CHAFF, passage):
        return None
    if len(set(entry_terms(re.sub(r"\[[^\[\]]*\]\([^()]*\)|https?://\S+", "", passage)))) < _FEWEST_TERMS:
        return None
    # "To rotate the key, run…" gives its order after the comma.
    openings = (re.sub(r"^(?:to|if|when|before|after|for)\b[^,]*, ", "", each.lower()).split()[:2] for each in said)
    orders = any(
        words and words[0].rstrip(":,") in _VERBS and words[1:] not in (["is"], ["are"], ["of"]) for words in openings
    )
    return 3 * orders + sum(points for points, cue in _CUES if re.search(cue, passage.replace("’", "'")))


def candidates(sections: Sequence[Entry]) -> list[tuple[int, Entry]]:
    """Each with its worth, in the document's order."""
    found: dict[str, tuple[int, Entry]] = {}
    titles: set[str] = set()
    for section in sections:
        rated = [(worth, text) for text in _passages(section.text) if (worth := _worth(text)) is not None]
        best = max(rated, key=lambda pair: pair[0], default=None)
        names_it = section.title not in titles and not re.fullmatch(_PLAIN_HEADING, section.title)
        titles.update([section.title] if rated else [])
        for worth, text in rated:
            title = section.title if names_it and (worth, text) == best else lead(statements(text)[0]).rstrip(":")
            about = ": ".join(filter(None, (section.summary, section.title)))
            found.setdefault(text, (worth, Entry(title=title, text=text, summary=about)))
    return list(found.values())


def best(rated: Sequence[tuple[int, Entry]]) -> list[Entry]:
    """All the actionable ones up to ten, and the next best to make three."""
    ranked = sorted(range(len(rated)), key=lambda at: -rated[at][0])[:MOST]
    chosen = [at for place, at in enumerate(ranked) if rated[at][0] >= (0 if place < FEWEST else 2)]
    return [rated[at][1] for at in sorted(chosen)]
