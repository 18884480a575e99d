"""What the page may ask for."""

from __future__ import annotations

from urllib.parse import urlencode

from memskill import Vault
from memskill.entry import CONFIDENCES, STATUSES, TYPES, Entry
from memskill.errors import NotFoundError
from memskill.reports.review import EntryDetail, group, has_properties
from memskill.results import Hit, Miss
from memskill.web import rendering
from memskill.web.fields import Answer, Fields, as_json, some

_SNIPPET = 180
_MOST_RECALLS = 20
_MOST_NEIGHBOURS = 200
_MOST_ANSWERS = 100
_MOST_LEFT_OUT = 100


def _whole(vault: Vault, entry: Entry) -> Answer:
    """All that a form needs. `entry` is as it is stored, so that its edition names what is shown."""
    data = {name: value for name, value in entry._asdict().items() if name not in ("links", "anchors")}
    names = {"edition": vault.review.edition(entry), "wording": vault.review.wording(entry)}
    return data | names | {"category": entry.category, "group": group(entry.path)}


def _cards(vault: Vault, entries: list[Entry]) -> list[Answer]:
    """Entries that can be acted on from a list."""
    return [_whole(vault, entry) for entry in vault.review.stored(entries)]


def _misses(vault: Vault, misses: tuple[Miss, ...]) -> list[Answer]:
    cards = _cards(vault, [miss.entry for miss in misses])
    return [
        card | some(miss, "code remedy proposal") | {"why": miss.reason}
        for card, miss in zip(cards, misses, strict=True)
    ]


def _row(hit: Hit, edition: str) -> Answer:
    entry = hit.entry
    text = Vault.excerpt(entry, hit.why, _SNIPPET) if hit.why else entry.body[: 2 * _SNIPPET]
    snippet = " ".join(text.removeprefix(f"# {entry.title}").split())
    return as_json(entry) | {
        "snippet": "" if snippet.removesuffix(".") == entry.title else snippet,
        "terms": hit.why.terms if hit.why else (),
        "warnings": hit.warnings,
        "edition": edition,
    }


def _address(entry: Entry | None) -> str:
    return f"#/entries?{urlencode({'id': entry.id, 'in': entry.vault}, errors='replace')}" if entry else ""


def _html(found: EntryDetail) -> str:
    own, links = found.hit.entry, {target: _address(other) for target, other in found.targets.items()}

    def locate(path: str) -> str:
        return _address(found.in_file(path))

    if has_properties(own):
        return rendering.html(own.text, links, locate) + rendering.properties(own.details, links, locate)
    return rendering.html("\n\n".join(filter(None, (own.text, own.details))), links, locate)


def overview(vault: Vault, given: Fields) -> Answer:
    words = {"types": TYPES, "confidences": CONFIDENCES, "statuses": (*STATUSES, "conflict")}
    return vault.review.overview()._asdict() | {"words": words}


def entries(vault: Vault, given: Fields) -> Answer:
    at, status, confidence, chosen = (given.text(name) for name in ("at", "status", "confidence", "category"))
    wanted = Vault.filter(
        type=given.text("type") or None,
        at=at or None,
        confidences=(confidence,) if confidence else (),
        statuses=() if status in ("", "any") else (status,),
        closed=bool(status) and not at,
        folder=chosen if chosen.endswith("/") else "",
        category="" if chosen.endswith("/") else chosen,
    )
    page = vault.review.page(given.text("q"), wanted, given.text("vault"), given.number("offset"))
    stored = vault.review.stored(hit.entry for hit in page.hits)
    rows = [_row(hit, vault.review.edition(entry)) for hit, entry in zip(page.hits, stored, strict=True)]
    return some(page, "more total query warnings") | {"rows": rows}


def entry(vault: Vault, given: Fields) -> Answer:
    """With the `path` and `wording` that it had, it is found even if a new title has given it a new id."""
    root = given.text("in")
    try:
        found = vault.review.detail(given.needed("id"), root)
    except NotFoundError:
        if not (given.text("path") and (now := vault.review.renamed(root, given.text("path"), given.text("wording")))):
            raise
        found = vault.review.detail(now, root)
    own = found.hit.entry
    notes = {link.target: link.note for link in own.links}
    links = [{"target": name, "note": notes.get(name, ""), "entry": other} for name, other in found.targets.items()]
    backlinks = [{"note": note, "entry": other} for other, note in found.backlinks]
    return some(found, "kind older newer") | {
        "entry": _whole(vault, found.stored) | {"quote": own.quote},
        "html": _html(found),
        "warnings": found.hit.warnings,
        "links": {"rows": links[:_MOST_NEIGHBOURS], "total": len(links)},
        "backlinks": {"rows": backlinks[:_MOST_NEIGHBOURS], "total": len(backlinks)},
        "recalls": {"rows": found.recalls[:_MOST_RECALLS], "total": len(found.recalls)},
    }


def earlier(vault: Vault, given: Fields) -> Answer:
    return {"rows": vault.review.versions(given.needed("id"), given.text("in"))}


def inbox(vault: Vault, given: Fields) -> Answer:
    found, total = vault.review.proposals(given.number("offset"), given.text("id"))
    rows = [
        {
            **some(each.proposal, "id op time reason reasons replaces caller"),
            **some(each, "replaced edition"),
            "entry": _whole(vault, each.proposal.entry),
            "action": vault.inbox.action(each.proposal),
            "lines": vault.inbox.diff(each.proposal),
        }
        for each in found
    ]
    return {"rows": rows, "total": total}


def answered(vault: Vault, given: Fields) -> Answer:
    found = vault.inbox.answered()[:_MOST_ANSWERS]
    about = [some(each.proposal.entry, "title text") | {"id": each.proposal.id} for each in found]
    return {"rows": [some(each, "answer time") | row for each, row in zip(found, about, strict=True)]}


def timeline(vault: Vault, given: Fields) -> Answer:
    found, more = vault.review.timeline(given.number("offset"), given.text("by"))
    return {"rows": [as_json(change) | {"vault": root} for change, root in found], "more": more}


def change(vault: Vault, given: Fields) -> Answer:
    found, left_out = vault.review.diffs(given.needed("id"))
    return {"files": found, "left_out": left_out}


def trends(vault: Vault, given: Fields) -> Answer:
    return vault.review.trends()._asdict()


def core(vault: Vault, given: Fields) -> Answer:
    found = vault.conversation().try_start()
    rows = [
        card | {"is_rule": card["id"] in found.rules, "is_said_again": card["id"] in found.said_again}
        for card in _cards(vault, [hit.entry for hit in found.reply.hits])
    ]
    left_out = {"rows": _misses(vault, found.left_out[:_MOST_LEFT_OUT]), "total": len(found.left_out)}
    return some(found, "tokens budget reason others") | {"text": found.reply.text, "rows": rows, "left_out": left_out}


def conversations(vault: Vault, given: Fields) -> Answer:
    """Each entry is sent once, however often it was given."""
    found = vault.conversation().recent()
    served = (entry for each in found for moment in each.served for entry, _ in moment.entries if entry)
    named = {entry.id: entry for entry in (*served, *(entry for each in found for entry in each.saved))}
    rows = [
        some(each, "id client started prompt summary tokens")
        | {
            "served": [
                some(moment, "time tokens") | {"entries": [(entry and entry.id, why) for entry, why in moment.entries]}
                for moment in each.served
            ],
            "saved": [entry.id for entry in each.saved],
            "waiting": [{"id": proposal.id, "title": proposal.entry.title} for proposal in each.waiting],
        }
        for each in found
    ]
    return {"rows": rows, "entries": {name: _whole(vault, entry) for name, entry in named.items()}}


def trial(vault: Vault, given: Fields) -> Answer:
    conversation, prompt = vault.conversation(), given.needed("prompt")
    found = conversation.try_prompt(prompt)
    # A tried prompt has no core before it, and a real one has.
    in_core = {hit.entry.id for hit in conversation.try_start(prompt).reply.hits} if found.missed else set()
    weighed = [as_json(hit.entry) | {"injected": True, "why": why} for hit, why in found.given]
    weighed += [row | {"injected": False, "in_core": row["id"] in in_core} for row in _misses(vault, found.missed)]
    answer = some(found.reply, "text line keywords cue warnings") | some(found, "tokens reason")
    return answer | {"budget": found.budget, "weighed": weighed}


ROUTES = (overview, core, conversations, entries, entry, earlier, inbox, answered, timeline, change, trends)
