"""Two entries that are close: they contradict each other, repeat each other, or should be linked."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from memskill import kinds
from memskill.curate import merging
from memskill.curate.comparing import pairs, repeats
from memskill.curate.lint import link_checks
from memskill.curate.lint.findings import INFO, WARNING, Finding, Fix, named
from memskill.curate.survey import Survey
from memskill.entry import Entry
from memskill.text import sameness
from memskill.text.claims import statements
from memskill.write.draft import Draft

_RELATED_WORDS, _RELATED_MEANING = 0.45, 0.72
_SHARED_KEYWORDS = 3


def close(survey: Survey) -> Iterator[Finding]:
    for pair in pairs.near(survey):
        newer, older = survey.entries[pair.newer], survey.entries[pair.older]
        if clash := sameness.entry_clash(newer, older):
            yield _contradiction(newer, older, clash)
        elif (alike := repeats.likeness(pair, newer, older)) and not sameness.are_parallel(newer.text, older.text):
            yield _duplicate(newer, older, *alike)
        elif _are_related(pair, newer, older) and not survey.are_linked(pair.newer, pair.older):
            yield Finding(
                check="missing-link",
                severity=INFO,
                message=f"{named(newer)} and {named(older)} are on one subject, and are not linked.",
                entries=(newer, older),
                fixes=(Fix(does="Link them both ways", apply=partial(_link, newer, older)),),
                weight=max(pair.words, pair.meaning),
            )


def _contradiction(newer: Entry, older: Entry, clash: sameness.Clash) -> Finding:
    return Finding(
        check="contradiction",
        severity=WARNING,
        message=f"{named(newer)} and {named(older)} may disagree: {clash.kind}.",
        entries=(newer, older),
        quotes=(clash.first, clash.second),
        fixes=tuple(
            Fix(does=f"Keep {kept.id}, and supersede {closed.id}", apply=partial(_supersede, kept, closed))
            for kept, closed in ((newer, older), (older, newer))
        ),
        weight=clash.strength,
    )


def _duplicate(newer: Entry, older: Entry, score: float, how: str) -> Finding:
    ordered = sorted((newer, older), key=repeats.standing)
    return Finding(
        check="duplicate",
        severity=WARNING,
        message=f"{named(newer)} and {named(older)} have {how}.",
        about="duplicate",
        entries=(newer, older),
        quotes=(_opening(newer), _opening(older)),
        fixes=tuple(
            Fix(does=f"Merge {merged.id} into {kept.id}", apply=partial(_merge, kept, merged))
            for kept, merged in (ordered, ordered[::-1])
        ),
        weight=score,
    )


def _opening(entry: Entry) -> str:
    said = " ".join(statements(entry.text[:400])) or " ".join(entry.text[:400].split())
    return said if len(said) <= 160 else said[:159] + "…"


def _are_related(pair: pairs.Pair, first: Entry, second: Entry) -> bool:
    is_topic = kinds.kind_of(first.path) == kinds.TOPIC
    keywords = {tag.casefold() for tag in first.tags} & {tag.casefold() for tag in second.tags} if is_topic else ()
    if pair.words < _RELATED_WORDS and pair.meaning < _RELATED_MEANING and len(keywords) < _SHARED_KEYWORDS:
        return False
    # A Markdown link leads the reader there as well.
    mentions = (
        f"{b.path.rpartition('/')[2].removesuffix('.md')})" in a.text.replace(".md)", ")")
        for a, b in _both(first, second)
    )
    return bool(first.text and second.text) and not any(mentions)


def _both(first: Entry, second: Entry) -> tuple[tuple[Entry, Entry], ...]:
    return (first, second), (second, first)


def _supersede(kept: Entry, closed: Entry, draft: Draft) -> None:
    merging.supersede(draft, kept, closed)


def _merge(kept: Entry, merged: Entry, draft: Draft) -> None:
    merging.merge(draft, kept, merged, with_text=True)


def _link(first: Entry, second: Entry, draft: Draft) -> None:
    for source, target in _both(first, second):
        link_checks.connect(source, target, draft)
