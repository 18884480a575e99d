"""What the page may ask for and do. Each write is one change, and answers with how to undo it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import urlencode

from memskill import Vault
from memskill.agents.keeper import Keeper
from memskill.entry import CONFIDENCES, STATUSES, TRIGGERS, TYPES, Entry, Value
from memskill.errors import MemskillError, UsageError
from memskill.reports.review import group
from memskill.reports.upkeep import Finding, LinkGraph, LintReport
from memskill.results import Change, Hit, Saved
from memskill.web import rendering

Answer = dict[str, Any]

_SNIPPET = 180
_MOST_RECALLS = 20
_MOST_NEIGHBOURS = 200
_MOST_FINDINGS = 10
_MOST_OF_A_FINDING = 6


class Fields:
    """A request's query or JSON body. Every value is text."""

    def __init__(self, values: Mapping[str, object]) -> None:
        self._values = values

    def text(self, name: str) -> str:
        value = self._values.get(name, "")
        if not isinstance(value, str):
            raise UsageError(f"The {name} must be text.")
        return value

    def needed(self, name: str) -> str:
        if not (value := self.text(name)):
            raise UsageError(f"The {name} is missing.")
        return value

    def number(self, name: str, default: int = 0) -> int:
        value = self.text(name) or str(default)
        if not value.isdecimal() or len(value) > 8:
            raise UsageError(f"The {name} must be a small whole number, not {value!r}.")
        return int(value)

    def of_entry(self) -> dict[str, Any]:
        """The fields of an entry that were sent, empty or not."""
        names = ("title", "summary", "text", "tags", *TRIGGERS)
        fields: dict[str, Any] = {name: self.text(name) for name in names if name in self._values}
        if "tags" in fields:
            fields["tags"] = [tag.strip() for tag in fields["tags"].split(",") if tag.strip()]
        fields |= {name: fields[name].splitlines() for name in ("paths", "commands") if name in fields}
        if "always" in fields:
            fields["always"] = bool(fields["always"])
        return fields


def as_json(value: Value) -> Answer:
    """How a result is sent. Of an entry, that is only enough to name it and link to it."""
    if isinstance(value, Entry):
        return _some(value, "id title type confidence status date vault") | {"group": group(value.path)}
    if isinstance(value, Change):
        return value._asdict() | {"entries": value.entries[:1]}
    return value._asdict()


def _some(value: Value, names: str) -> Answer:
    return {name: getattr(value, name) for name in names.split()}


def _whole(vault: Vault, entry: Entry) -> Answer:
    data = {name: value for name, value in entry._asdict().items() if name not in ("context", "links", "anchors")}
    return data | {"category": entry.category, "group": group(entry.path), "edition": vault.review.edition(entry)}


def _row(hit: Hit) -> Answer:
    entry = hit.entry
    text = Vault.excerpt(entry, hit.why, _SNIPPET) if hit.why else entry.body[: 2 * _SNIPPET]
    snippet = " ".join(text.removeprefix(f"# {entry.title}").split())
    return as_json(entry) | {
        "snippet": "" if snippet.removesuffix(".") == entry.title else snippet,
        "terms": hit.why.terms if hit.why else (),
        "warnings": hit.warnings,
    }


def _saved(saved: Saved) -> Answer:
    return _some(saved, "outcome entry change proposal message warnings")


def _address(entry: Entry | None) -> str:
    return f"#/entries?{urlencode({'id': entry.id, 'in': entry.vault}, errors='replace')}" if entry else ""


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
    return _some(page, "more total query warnings") | {"rows": [_row(hit) for hit in page.hits]}


def entry(vault: Vault, given: Fields) -> Answer:
    found = vault.review.detail(given.needed("id"), given.text("in"))
    own = found.hit.entry
    notes = {link.target: link.note for link in own.links}
    links = [{"target": name, "note": notes.get(name, ""), "entry": other} for name, other in found.targets.items()]
    backlinks = [{"note": note, "entry": other} for other, note in found.backlinks]
    return _some(found, "kind older newer") | {
        "entry": _whole(vault, own) | {"context": found.context},
        "html": rendering.html(
            "\n\n".join(filter(None, (own.text, own.details))),
            {target: _address(other) for target, other in found.targets.items()},
            lambda path: _address(found.in_file(path)),
        ),
        "warnings": found.hit.warnings,
        "links": {"rows": links[:_MOST_NEIGHBOURS], "total": len(links)},
        "backlinks": {"rows": backlinks[:_MOST_NEIGHBOURS], "total": len(backlinks)},
        "recalls": {"rows": found.recalls[:_MOST_RECALLS], "total": len(found.recalls)},
    }


def earlier(vault: Vault, given: Fields) -> Answer:
    return {"rows": vault.review.versions(given.needed("id"), given.text("in"))}


def inbox(vault: Vault, given: Fields) -> Answer:
    found, total = vault.review.proposals(given.number("offset"))
    rows = [
        {
            **_some(proposal, "id op time reason reasons replaces caller"),
            "entry": _whole(vault, proposal.entry),
            "action": vault.inbox.action(proposal),
            "lines": vault.inbox.diff(proposal),
            "replaced": replaced,
        }
        for proposal, replaced in found
    ]
    return {"rows": rows, "total": total}


def timeline(vault: Vault, given: Fields) -> Answer:
    found, more = vault.review.timeline(given.number("offset"), given.text("by"))
    return {"rows": [as_json(change) | {"vault": root} for change, root in found], "more": more}


def change(vault: Vault, given: Fields) -> Answer:
    found, left_out = vault.review.diffs(given.needed("id"))
    return {"files": found, "left_out": left_out}


def trends(vault: Vault, given: Fields) -> Answer:
    return vault.review.trends()._asdict()


def trial(vault: Vault, given: Fields) -> Answer:
    found = vault.conversation().try_prompt(given.needed("prompt"))
    weighed = [_row(hit) | {"injected": True, "why": why} for hit, why in found.given]
    for miss in found.missed:
        about = _some(miss, "code remedy proposal") | {"injected": False, "why": miss.reason}
        weighed.append(as_json(miss.entry) | about)
    answer = _some(found.reply, "text line keywords cue warnings") | _some(found, "tokens reason")
    return answer | {"budget": found.budget, "weighed": weighed}


def _as_read(vault: Vault, given: Fields) -> Entry:
    return vault.review.as_read(given.needed("id"), given.needed("edition"))


def remember(vault: Vault, given: Fields) -> Answer:
    fields: dict[str, Any] = {"text": "", "type": given.text("type"), **given.of_entry()}
    return _saved(vault.saving_to("" if vault.exists else "personal").remember(**fields))


def edit(vault: Vault, given: Fields) -> Answer:
    holder = vault.holding(given.text("in"))
    return _saved(holder.edit(_as_read(holder, given), **given.of_entry()))


def supersede(vault: Vault, given: Fields) -> Answer:
    holder = vault.holding(given.text("in"))
    old = _as_read(holder, given)
    fields: dict[str, Any] = _some(old, "category skill namespace sensitivity") | {
        "text": "",
        "title": holder.review.lasting_title(old),
        "type": old.type if old.type in TYPES else "note",
        **given.of_entry(),
    }
    return _saved(holder.remember(**fields, supersedes=old.id))


def confirm(vault: Vault, given: Fields) -> Answer:
    holder = vault.holding(given.text("in"))
    # The user vouches for the words that they read, and for no others.
    return _saved(holder.confirm(_as_read(holder, given).id))


def forget(vault: Vault, given: Fields) -> Answer:
    return _saved(vault.holding(given.text("in")).forget(given.needed("id")))


def move(vault: Vault, given: Fields) -> Answer:
    """Between the shared and the private vault."""
    side = "shared" if given.text("side") == "shared" else "private"
    return _saved(vault.saving_to(side).move(_as_read(vault, given).id))


def undo(vault: Vault, given: Fields) -> Answer:
    return _saved(vault.undo(given.needed("id")))


def approve(vault: Vault, given: Fields) -> Answer:
    return _saved(vault.inbox.approve(given.needed("id"), keep_both=bool(given.text("both"))))


def reword(vault: Vault, given: Fields) -> Answer:
    return {"proposal": vault.inbox.reword(given.needed("id"), **given.of_entry()).id}


def reject(vault: Vault, given: Fields) -> Answer:
    return {"proposal": vault.inbox.reject(given.needed("id")).id}


def _picture(found: LinkGraph) -> Answer:
    return {"nodes": [each for each, _ in found.nodes], "edges": found.edges, "left_out": found.left_out}


def _finding(finding: Finding) -> Answer:
    return _some(finding, "id check severity message path line") | {
        "entries": finding.entries[:_MOST_OF_A_FINDING],
        "quotes": finding.quotes[:_MOST_OF_A_FINDING],
        "fixes": [fix.does for fix in finding.fixes],
    }


def _findings(report: LintReport, given: Fields) -> Answer:
    chosen = [each for each in report.findings if given.text("check") in ("", each.check)]
    offset = given.number("offset")
    return {
        "rows": [_finding(each) for each in chosen[offset : offset + _MOST_FINDINGS]],
        "more": len(chosen) > offset + _MOST_FINDINGS,
        "checks": Counter(each.check for each in report.findings),
        "severities": Counter(each.severity for each in report.findings),
        "safe": sum(each.fixes[0].safe for each in report.findings if each.fixes),
        "ignored": report.ignored,
        "warnings": report.warnings,
    }


_READS = (overview, entries, entry, earlier, inbox, timeline, change, trends)
# `trial` changes nothing, but a prompt can be longer than an address may be.
_WRITES = (remember, edit, supersede, confirm, forget, move, undo, approve, reword, reject, trial)


class Site:
    """The routes by method and name, with what is kept from one request to the next."""

    def __init__(self, find: Callable[[], Vault]) -> None:
        self.kept = Keeper(find)
        self._slow = Keeper(find)  # for lint, so that the other views need not wait for it
        self._picture: tuple[str, Answer] | None = None  # the whole graph, with the state that it shows
        self._report: LintReport | None = None  # the latest, whose findings are read a page at a time
        self.routes: dict[str, dict[str, Callable[[Fields], Answer]]] = {
            "GET": {"graph": self.graph, "lint": self.lint, "doctor": self.doctor},
            "POST": {"fix": self.fix, "ignore": self.ignore},
        }
        for method, functions in (("GET", _READS), ("POST", _WRITES)):
            self.routes[method] |= {function.__name__: partial(self._run, function) for function in functions}

    def _run(self, function: Callable[[Vault, Fields], Answer], given: Fields) -> Answer:
        with self.kept.vault() as vault:
            return function(vault, given)

    def warm_up(self) -> None:
        """Have the index and the model ready for the first search. A fault shows when a view meets it."""
        with suppress(MemskillError, OSError), self.kept.vault() as vault:
            vault.warm_up()

    def graph(self, given: Fields) -> Answer:
        with self.kept.vault() as vault:
            if given.text("around"):
                return _picture(vault.upkeep.graph(given.text("around"), given.number("depth", 2)))
            state = vault.upkeep.graph_state()
            if self._picture is None or self._picture[0] != state:
                self._picture = state, _picture(vault.upkeep.whole_graph())
            return self._picture[1]

    def lint(self, given: Fields) -> Answer:
        report = self._report
        if report is None or given.text("fresh"):
            with self._slow.vault() as vault:
                report = self._report = vault.upkeep.lint()
        return _findings(report, given)

    def fix(self, given: Fields) -> Answer:
        """One fix, named as `ID:N`, or else all the safe ones."""
        with self._slow.vault() as vault:
            report = self._report = vault.upkeep.lint(fix=given.text("pick").split())
        unchanged = {"outcome": "unchanged", "message": "Nothing was fixed"}
        return (_saved(report.saved) if report.saved else unchanged) | {"warnings": report.warnings}

    def ignore(self, given: Fields) -> Answer:
        with self._slow.vault() as vault:
            self._report = vault.upkeep.ignore([given.needed("id")], self._report)
        return {}

    def doctor(self, given: Fields) -> Answer:
        # Its trial points the whole process at a scratch state, so nothing else may run meanwhile.
        with self._slow.vault(), self.kept.vault() as vault:
            return {"checks": [check._asdict() for check in vault.clients.examine()]}
