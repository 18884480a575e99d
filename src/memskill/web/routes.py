"""The page's routes, and those of them that keep something from one request to the next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from memskill import Vault
from memskill.agents.keeper import Keeper
from memskill.errors import MemskillError
from memskill.reports.upkeep import Finding, LinkGraph, LintReport
from memskill.web import reads, writes
from memskill.web.fields import Answer, Fields, receipt, some

_MOST_FINDINGS = 10
_MOST_OF_A_FINDING = 6


def _picture(found: LinkGraph) -> Answer:
    return {"nodes": [each for each, _ in found.nodes], "edges": found.edges, "left_out": found.left_out}


def _finding(finding: Finding) -> Answer:
    return some(finding, "id check severity message path line") | {
        "entries": finding.entries[:_MOST_OF_A_FINDING],
        "quotes": finding.quotes[:_MOST_OF_A_FINDING],
        "fixes": [fix.does for fix in finding.fixes],
    }


def _findings(report: LintReport, given: Fields) -> Answer:
    """The first `most` of the findings, or of those that were ignored."""
    listed = report.hidden if given.text("ignored") else report.findings
    chosen = [each for each in listed if given.text("check") in ("", each.check)]
    most = given.number("most", _MOST_FINDINGS)
    return {
        "rows": [_finding(each) for each in chosen[:most]],
        "more": len(chosen) > most,
        "checks": Counter(each.check for each in listed),
        "severities": Counter(each.severity for each in report.findings),
        "safe": [each.id for each in report.findings if each.fixes and each.fixes[0].safe],
        "ignored": report.ignored,
        "warnings": report.warnings,
    }


class Site:
    """The routes by method and name, with what is kept from one request to the next."""

    def __init__(self, find: Callable[[], Vault]) -> None:
        self.kept = Keeper(find)
        self._slow = Keeper(find)  # for lint, so that the other views need not wait for it
        self._picture: tuple[str, Answer] | None = None  # the whole graph, with the state that it shows
        self._report: LintReport | None = None  # the latest, whose findings are read a page at a time
        self.routes: dict[str, dict[str, Callable[[Fields], Answer]]] = {
            "GET": {"graph": self.graph, "lint": self.lint, "doctor": self.doctor},
            "POST": {"fix": self.fix, "ignore": self.ignore, "unignore": self.unignore},
        }
        # `trial` changes nothing, but a prompt can be longer than an address may be.
        for method, functions in (("GET", reads.ROUTES), ("POST", (*writes.ROUTES, reads.trial))):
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
        """The fixes named as `ID:N`. A finding gets another id when the text of its entries changes."""
        with self._slow.vault() as vault:
            report = self._report = vault.upkeep.lint(fix=given.needed("pick").split(" "))
        unchanged = {"outcome": "unchanged", "message": "Nothing was fixed"}
        return (receipt(report.saved) if report.saved else unchanged) | {"warnings": report.warnings}

    def ignore(self, given: Fields) -> Answer:
        with self._slow.vault() as vault:
            self._report = vault.upkeep.ignore([given.needed("id")], self._report)
        return {}

    def unignore(self, given: Fields) -> Answer:
        with self._slow.vault() as vault:
            self._report = vault.upkeep.stop_ignoring([given.needed("id")], self._report)
        return {}

    def doctor(self, given: Fields) -> Answer:
        # Its trial points the whole process at a scratch state, so nothing else may run meanwhile.
        with self._slow.vault(), self.kept.vault() as vault:
            return {"checks": [check._asdict() for check in vault.clients.examine()]}
