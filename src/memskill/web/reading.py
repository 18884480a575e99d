"""The views that change nothing."""

from __future__ import annotations

import os
from typing import Any

from memskill import results
from memskill.conversation import trying
from memskill.curate import graph as network
from memskill.curate.graph import Walk
from memskill.entry import CONFIDENCES, STATUSES, TYPES, Entry
from memskill.results import Proposal
from memskill.review import browsing, differences, versions
from memskill.search import filters
from memskill.vault.core import Vault
from memskill.web import rendering, shapes
from memskill.web.desk import Desk, Given, Routes

_MOST_RECALLS = 20
_MOST_NEIGHBOURS = 200


def overview(desk: Desk, given: Given) -> dict[str, Any]:
    with desk.vault() as vault:
        access, shelved = vault.access, browsing.shelved(vault.access)
        return {
            "name": "Personal" if access.place.kind == "personal" else os.path.basename(access.place.project),
            "root": access.place.root,
            "path": results.tilde(access.place.root),
            "has_vault": not access.fallback,
            "is_shared": access.is_shared,
            "set_up": access.settings.trusted,
            "entries": sum(sum(each.types.values()) for each in shelved),
            "waiting": browsing.waiting_count(access),
            "vaults": [
                {"root": s.place.root, "kind": s.place.kind, "types": s.types, "groups": s.groups} for s in shelved
            ],
            "words": {"types": TYPES, "confidences": CONFIDENCES, "statuses": (*STATUSES, "conflict")},
        }


def _filter(given: Given) -> filters.Filter:
    at, status, group = given.text("at"), given.text("status"), given.text("category")
    return filters.make(None, given.text("type") or None, None, None, at or None)._replace(
        confidences=filters.names(given.text("confidence") or None),
        statuses=() if status in ("", "any") else (status,),
        closed=bool(status) and not at,
        **{"folder" if group.endswith("/") else "category": group},
    )


def entries(desk: Desk, given: Given) -> dict[str, Any]:
    with desk.vault() as vault:
        options: dict[str, Any] = {"vault": given.text("vault"), "offset": given.number("offset")}
        page = browsing.page(vault.access, given.text("q"), _filter(given), **options)
    rows = list(map(shapes.row, page.hits))
    return {name: getattr(page, name) for name in ("more", "total", "query")} | {
        "rows": rows,
        "warnings": shapes.notices(page.warnings),
    }


def entry(desk: Desk, given: Given) -> dict[str, Any]:
    with desk.vault() as vault:
        found = browsing.detail(vault.access, given.needed("id"), given.text("in"))
        own = found.hit.entry
        html = rendering.html(
            "\n\n".join(filter(None, (own.text, own.details))),
            {target: shapes.address(other) for target, other in found.targets.items()},
            lambda path: shapes.address(browsing.in_file(vault.access, found.place, own, path)),
        )
    notes = {link.target: link.note for link in own.links}
    links = [
        {"target": target, "note": notes.get(target, ""), "entry": other and shapes.label(other)}
        for target, other in found.targets.items()
    ]
    backlinks = [{"note": note, "entry": shapes.label(other)} for other, note in found.backlinks]
    return {
        "entry": shapes.whole(own),
        "kind": found.place.kind,
        "html": html,
        "warnings": shapes.notices(found.hit.warnings),
        "links": {"rows": links[:_MOST_NEIGHBOURS], "total": len(links)},
        "backlinks": {"rows": backlinks[:_MOST_NEIGHBOURS], "total": len(backlinks)},
        "older": list(map(shapes.label, found.older)),
        "newer": list(map(shapes.label, found.newer)),
        "recalls": {"rows": [read.time for read in found.recalls[:_MOST_RECALLS]], "total": len(found.recalls)},
    }


def earlier(desk: Desk, given: Given) -> dict[str, Any]:
    with desk.vault() as vault:
        found = versions.of_entry(vault.access, given.needed("id"), given.text("in"))
    return {"rows": [{"change": v.change and shapes.change(v.change), "lines": v.lines} for v in found]}


def _proposal(vault: Vault, proposal: Proposal, replaced: list[Entry]) -> dict[str, Any]:
    return {
        name: getattr(proposal, name) for name in ("id", "op", "time", "reason", "reasons", "replaces", "caller")
    } | {
        "entry": shapes.whole(proposal.entry),
        "action": differences.action(proposal),
        "lines": vault.diff(proposal),
        "replaced": list(map(shapes.label, replaced)),
    }


def inbox(desk: Desk, given: Given) -> dict[str, Any]:
    with desk.vault() as vault:
        found, total = browsing.proposals(vault.access, given.number("offset"))
        return {"rows": [_proposal(vault, *pair) for pair in found], "total": total}


def timeline(desk: Desk, given: Given) -> dict[str, Any]:
    with desk.vault() as vault:
        found, more = versions.timeline(vault.access, given.number("offset"), given.text("by"))
    return {"rows": [shapes.change(change) | {"vault": place.root} for change, place in found], "more": more}


def change(desk: Desk, given: Given) -> dict[str, Any]:
    with desk.vault() as vault:
        found, left_out = versions.diffs(vault.access, given.needed("id"))
    return {"files": [diff._asdict() for diff in found], "left_out": left_out}


def _picture(found: Walk) -> dict[str, Any]:
    return {
        "nodes": [shapes.label(each) for each, _ in found.nodes],
        "edges": [edge._asdict() for edge in found.edges],
        "left_out": found.left_out,
    }


def graph(desk: Desk, given: Given) -> dict[str, Any]:
    with desk.vault() as vault:
        if given.text("around"):
            return _picture(network.picture(vault.access, given.text("around"), given.number("depth", 2)))
        state = network.graph_state(vault.access)
        if desk.picture is None or desk.picture[0] != state:
            desk.picture = state, _picture(network.picture(vault.access))
        return desk.picture[1]


def trial(desk: Desk, given: Given) -> dict[str, Any]:
    with desk.vault() as vault:
        found, budget = trying.try_prompt(vault, given.needed("prompt")), vault.access.settings.get("recall.budget")
    weighed = [
        shapes.row(hit) | {"injected": injected, "why": why, "parts": hit.why.parts if hit.why else ()}
        for hit, injected, why in found.weighed
    ]
    reply = found.reply
    return {name: getattr(reply, name) for name in ("text", "line", "keywords", "cue")} | {
        "tokens": found.tokens,
        "budget": budget,
        "reason": found.reason,
        "weighed": weighed,
        "warnings": shapes.notices(reply.warnings),
    }


ROUTES: Routes = {view.__name__: view for view in (overview, entries, entry, earlier, inbox, timeline, change, graph)}
