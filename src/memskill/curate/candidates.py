"""The entries that a document offers, in its own words or an agent's, and writing those that the user picks."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from memskill import clock, ids, kinds, messages
from memskill.curate import edits
from memskill.curate.sections import SectionStore, blocks
from memskill.entry import Entry, lead
from memskill.errors import UsageError
from memskill.formats.listings import STARTERS
from memskill.kinds import PURGED_MARK
from memskill.reports.upkeep import BESIDE, MERGE, NEW, IngestCandidate, IngestReport
from memskill.search import categories, similar
from memskill.search.index import TEXT
from memskill.search.indexer import text_key
from memskill.storage import inbox
from memskill.text import orders, sameness
from memskill.text.claims import statements
from memskill.text.terms import ORDERS, entry_terms
from memskill.write import intake, placement, policy, remember, screen
from memskill.write import proposals as proposing
from memskill.write.change import Writer
from memskill.write.declined import Declined
from memskill.write.draft import Draft

_FEWEST, _MOST = 3, 10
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
_ENOUGH_KEYWORDS = 2
_PAGE = 40  # candidates in one list, which ends with the source that reaches this


def _passages(text: str) -> Iterator[str]:
    """The bullets of a list stand alone, unless a line introduces them."""
    for _, quoted in blocks(text):
        block = re.sub(r"(?m)^> ?", "", quoted) if quoted.startswith(">") else quoted
        is_list = re.match(r"[-*+] ", block) and "```" not in block
        for part in re.split(r"(?m)^[-*+] +", block) if is_list else [block]:
            is_prose = not re.search(r"```|~~~|\n(?:[^\S\n]*[-*+|>$]|[^\S\n]*\d+[.)]| {4})", part)
            yield " ".join(part.split()) if is_prose else part.strip()


def _worth(passage: str) -> int | None:
    """None for what is no statement at all."""
    sentences = statements(passage)
    is_question = all(each[-1] in "?？" for each in sentences)
    if is_question or len(passage) > _LONGEST or PURGED_MARK in passage or re.search(_CHAFF, passage):
        return None
    if len(set(entry_terms(re.sub(r"\[[^\[\]]*\]\([^()]*\)|https?://\S+", "", passage)))) < _FEWEST_TERMS:
        return None
    # "To rotate the key, run…" gives its order after the comma.
    openings = (
        re.sub(r"^(?:to|if|when|before|after|for)\b[^,]*, ", "", each.lower()).split()[:2] for each in sentences
    )
    is_order = any(
        words and words[0].rstrip(":,") in _VERBS and words[1:] not in (["is"], ["are"], ["of"]) for words in openings
    )
    return (3 if is_order else 0) + sum(points for points, cue in _CUES if re.search(cue, passage.replace("’", "'")))


def _rated(sections: Sequence[Entry]) -> list[tuple[int, Entry]]:
    """The passages that could be acted on, each with its worth, in the document's order."""
    found: dict[str, tuple[int, Entry]] = {}
    titles: set[str] = set()
    for section in sections:
        rated = [(worth, text) for text in _passages(section.text) if (worth := _worth(text)) is not None]
        best = max(rated, key=lambda pair: pair[0], default=None)
        names_it = section.title not in titles and not re.fullmatch(_PLAIN_HEADING, section.title)
        if rated:
            titles.add(section.title)
        for worth, text in rated:
            title = section.title if names_it and (worth, text) == best else lead(statements(text)[0]).rstrip(":")
            about = ": ".join(filter(None, (section.summary, section.title)))
            found.setdefault(text, (worth, Entry(title=title, text=text, summary=about)))
    return list(found.values())


def _best(rated: Sequence[tuple[int, Entry]]) -> list[Entry]:
    """All the actionable ones up to ten, and the next best to make three."""
    ranked = sorted(range(len(rated)), key=lambda at: -rated[at][0])[:_MOST]
    chosen = [at for place, at in enumerate(ranked) if rated[at][0] >= (0 if place < _FEWEST else 2)]
    return [rated[at][1] for at in sorted(chosen)]


def _drafted(entry: Entry, source: str) -> Entry:
    """Its id comes from what it says, so that it is known again once it is answered, saved or forgotten."""
    return entry._replace(id=ids.derived_id(source, " ".join(entry.text.split())), type="lesson", source=source)


def supplied(rows: object, source: str) -> list[Entry]:
    """An agent's own entries, from JSON."""
    shape = 'a list of 1 to 10 objects, each with "text" and perhaps "title" and "category"'
    if not isinstance(rows, list) or not 1 <= len(rows) <= _MOST:
        raise UsageError(f"The entries must be {shape}.")
    found = []
    for row in rows:
        is_whole = isinstance(row, dict) and row.keys() <= {"text", "title", "category"} and "text" in row
        if not is_whole or not all(isinstance(value, str) for value in row.values()) or not row["text"].strip():
            raise UsageError(f"The entries must be {shape}.")
        category = screen.field("category", row.get("category", ""))
        path = f"{kinds.KNOWLEDGE}/{category}.md" if category else ""
        found.append(_drafted(Entry(title=row.get("title", ""), text=row["text"], path=path), source))
    return found


def page(writer: Writer, store: SectionStore, sources: Sequence[str]) -> tuple[list[IngestCandidate], set[str], int]:
    """The next list; the ids that an answer to it settles; and how many sources it did not come to."""
    found: list[IngestCandidate] = []
    settled: set[str] = set()
    left = list(reversed(sources))
    while left and not found:
        batch: list[Entry] = []
        while left and len(batch) < _PAGE:
            source = left.pop()
            rated = [(worth, _drafted(each, source)) for worth, each in _rated(store.sections(source))]
            batch += _best([pair for pair in rated if pair[1].id not in store.answered])
            settled.update(entry.id for _, entry in rated)
        found = placed(writer, batch)
    return found, settled, len(left)


def placed(writer: Writer, entries: Sequence[Entry]) -> list[IngestCandidate]:
    """Less those that are known or were declined. An entry's `path`, if it has one, names its category."""
    if not entries:
        return []
    # Made at one instant, so that none counts as later news than another, and the list is the same each time.
    now = screen.now()
    vetted = intake.take(
        writer, [each._replace(created=now) for each in entries], op="ingest", message="", preview=True
    )
    screened = {each.id: each for each in (*vetted.entries, *(entry for _, entry in vetted.proposed))}
    # What is only much like an entry may still add to it, and the user is there to judge that.
    alike = (entry for entry, why in vetted.skipped if why == intake.KNOWN)
    screened |= {entry.id: entry for entry in alike if _adds(writer, entry, screened.values())}
    draft = Draft(writer.shelf)
    return [
        _place(writer, draft, screened[given.id]._replace(vault=""), given.category)
        for given in {entry.id: entry for entry in entries}.values()
        if given.id in screened
    ]


def _adds(writer: Writer, entry: Entry, listed: Iterable[Entry]) -> bool:
    if not entry.text or writer.shelf.get(entry.id) or Declined(writer.place).why(entry):
        return False
    twins = writer.shelf.read(lambda index: index.by(TEXT, text_key(entry.text)))
    waiting = (proposal.entry for proposal in inbox.waiting(writer.place))
    others = (*twins, *remember.close_to(writer, entry), *waiting, *listed)
    return all(edits.joined(other._replace(path=""), entry) != other.text for other in others)


def _place(writer: Writer, draft: Draft, entry: Entry, category: str) -> IngestCandidate:
    close = [each for each in remember.close_to(writer, entry) if each.category and each.created + each.date]
    if target := next((each for each in close if category in ("", each.category)), None):
        disagrees = similar.replacement(target, entry) or sameness.entry_clash(entry, target)
        # What nobody has checked must not lower an entry that somebody has.
        action = MERGE if target.confidence == "unverified" and not disagrees else BESIDE
        return IngestCandidate(entry=entry._replace(path=target.path), action=action, target=target)
    if not (category or close or _fits_a_category(writer, entry)) and (name := entry.summary.partition(": ")[0]):
        # One category for the document, and not one for each of its passages.
        return IngestCandidate(entry=entry._replace(path=placement.route(draft, Entry(title=name, type="lesson")).path))
    return IngestCandidate(entry=placement.route(draft, entry, category, close))


def _fits_a_category(writer: Writer, entry: Entry) -> bool:
    """Almost any paragraph has some keyword of some category."""
    rows = [*categories.listed(writer.place.root), *STARTERS]
    return max(categories.fits(rows, f"{entry.summary}\n{entry.text}").values(), default=0) >= _ENOUGH_KEYWORDS


def _merged(draft: Draft, target: Entry, entry: Entry) -> tuple[Entry, Entry]:
    old = edits.in_draft(draft, target)
    cited = entry._replace(text=entry.text + ("\n" if "\n" in entry.text else " ") + f"({entry.source})")
    return old, old._replace(text=edits.joined(old, cited), updated=clock.today())


def write(writer: Writer, chosen: Sequence[IngestCandidate], report: IngestReport, quote: str) -> IngestReport:
    """One change. What lacks the user's word, or reads like orders, waits in the inbox instead."""
    if not chosen:
        return report
    writer.require_history("writing what nobody has checked")
    cases = {c.entry.id: similar.best_replacement(c.entry, similar.rivals(writer.shelf, c.entry)) for c in chosen}
    done, proposals = [], []
    with writer.changing() as draft:
        for each in (each for each in chosen if not draft.find(each.entry.id)):
            what = orders.find(f"{each.entry.title}\n{each.entry.body}")
            reason = f"its text {what}" if what else policy.judge(writer.actor, each.entry, quote).held
            target = each.target and draft.find(each.target.id)
            if target and each.action == MERGE and target.confidence == "unverified":
                old, new = _merged(draft, target, each.entry)
                if reason:
                    proposals.append(proposing.propose(writer, reason, new, old))
                elif new.text != old.text:
                    draft.update(new)
                    done.append((new, MERGE))
            elif reason:
                proposals.append(proposing.propose(writer, reason, each.entry))
            else:
                routed = placement.route(draft, each.entry, each.entry.category)
                done.append((placement.add(draft, routed, [target] if target else []), BESIDE if target else NEW))
        if not done:
            return report._replace(proposals=tuple(proposals))
        message = f"Ingested {messages.count(len(done), 'entry', 'entries')} from {report.source}"
        saved = writer.commit(draft, "ingest", message, outcome="created")
        for entry, _ in done:
            saved = saved._replace(
                warnings=proposing.ask_if_replaces(writer, saved._replace(entry=entry), cases.get(entry.id)).warnings
            )
    return report._replace(
        written=tuple(done), proposals=tuple(proposals), saved=saved, warnings=(*report.warnings, *saved.warnings)
    )
