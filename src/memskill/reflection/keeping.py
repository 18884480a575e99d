"""What becomes of the findings of one answer: one change on the user's private side, and proposals for the rest."""

from __future__ import annotations

import re
from collections.abc import Sequence

from memskill import clock, ids, messages
from memskill.adapters import instructions
from memskill.conversation import candidates
from memskill.entry import Entry, Value, weaker
from memskill.reflection import request
from memskill.reflection.answer import Finding
from memskill.reports.conversation import Reflected
from memskill.results import FIXED, SAID
from memskill.search import filters
from memskill.search.similar import Replacement
from memskill.storage import accepted, inbox, usage
from memskill.storage.settings import ROUTES
from memskill.text import claims, dates, sameness
from memskill.write import intake, placement, policy, proposals, remember
from memskill.write.access import PRIVATE, SHARED, Access
from memskill.write.declined import Declined

OP = "reflect"
_KIND_OF_TYPE = {to: kind for kind, to in ROUTES.items()} | {"user": "preference"}
_REPLACES = ("the model that reflected says so",)
_WHY_IT_WAITS = {
    request.USER: "you said this, but it may have been only for that task",
    request.FIX: "it is from a fix that was seen to work",
    "": "the model inferred it, and it rests on no sentence of yours",
}


class _Judged(Value):
    entry: Entry
    held: str  # why it must wait in the inbox, if it must
    rests_on: str
    replaces: Entry | None
    extends: Entry | None
    raw: tuple[str, ...]  # the ids of the candidates that were picked out of the same words


class Keeper:
    def __init__(self, access: Access, source: str, known: Sequence[str], raw: Sequence[Entry]) -> None:
        """`known` are the ids of the entries that the model was shown, and `raw` is what was picked out without it."""
        self._access = access
        self._source = source
        self._raw = raw
        self._shelves = access.library().shelves
        self._rules = instructions.Instructions(instructions.of_project(access.place.project))
        self._known = {entry.id: entry for shelf in self._shelves for entry in filter(None, map(shelf.get, known))}

    def keep(self, findings: Sequence[Finding]) -> Reflected:
        """Doing this again with the same findings changes nothing, so a run that was cut short can be finished."""
        judged: list[_Judged] = []
        repeated = []
        for finding in findings:
            old = self._known.get(finding.existing)
            if old and finding.relation == request.REPEATS:
                repeated += [old] if _is_said_again(finding, old) else []
            elif (each := self._judged(finding, old)) and self._is_news(each, judged):
                judged.append(each)
            elif each and not each.held and (stored := self._saved_already(each.entry)):
                self._follow_up(each, stored)
        for old in repeated:
            usage.note_said_again(self._access.place, old.id)
        # Proposals come first: once the change is made, its quotes count as known.
        proposed = [(self._propose(each), each.entry) for each in judged if each.held]
        return self._save([each for each in judged if not each.held])._replace(
            held=tuple(entry for proposal, entry in proposed if proposal),
            proposals=tuple(proposal for proposal, _ in proposed if proposal),
            repeated=tuple(repeated),
        )

    def _judged(self, finding: Finding, old: Entry | None) -> _Judged | None:
        """None if it is not to be kept at all."""
        access, passage, quote = self._access, finding.passage, finding.entry.quote
        by = passage.by if passage else ""
        time = passage.time if passage else clock.now()
        replaces = old if old and finding.relation == request.REPLACES and old.status == "active" else None
        is_old_news = replaces and filters.start(replaces) > clock.sortable(time)
        if not finding.entry.text or is_old_news or self._is_unwanted(finding.entry):
            return None
        entry = finding.entry._replace(
            id=ids.derived_id(self._source, finding.entry.text),
            text=dates.absolute(finding.entry.text, clock.local_day(time)),
            date=clock.local_day(time),
            created=clock.parse(time) or "",
            source=passage.source if passage else self._source,
        )
        writer = access.writer(access.place)
        verdict = policy.judge(writer.actor, entry, quote if by == request.USER else "", is_typed=True)
        held = "" if verdict.held == policy.NO_WORD else verdict.held
        rests_on = "" if held else SAID if verdict.quote else FIXED if by == request.FIX else ""
        if by == request.REVIEWER:
            held = f'a reviewer wrote "{quote[:200]}" at {entry.source}'
        elif writer.actor.policy == "ask" and not (rests_on == SAID and finding.is_sure):
            held = held or _WHY_IT_WAITS[by]
        confidence = verdict.confidence if rests_on else "unverified"
        entry = writer.stamped(entry, confidence if finding.is_sure else weaker(confidence, "probable"))
        return _Judged(
            entry=candidates.routed(access, entry._replace(quote=verdict.quote), access.folder),
            held=held,
            rests_on=rests_on,
            replaces=replaces,
            extends=old if finding.relation == request.EXTENDS else None,
            raw=tuple(each.id for each in self._raw if passage and (each.id == passage.id or _overlap(each, quote))),
        )

    def _is_unwanted(self, entry: Entry) -> bool:
        """What the user keeps from being picked out, or once turned down, is not brought back in other words."""
        settings, kind = self._access.settings, _KIND_OF_TYPE.get(entry.type)
        if kind and settings.get(f"route.{kind}") == "none":
            return True
        if not entry.quote:
            return False
        if settings.get("extract.ignore") and re.search(settings.get("extract.ignore"), entry.quote, re.IGNORECASE):
            return True
        return any(Declined(shelf.place).why(Entry(text=entry.quote)) for shelf in self._shelves)

    def _is_news(self, new: _Judged, earlier: Sequence[_Judged]) -> bool:
        others = [each.entry for each in earlier]
        if new.held:
            others += [each.entry for shelf in self._shelves for each in inbox.waiting(shelf.place)]
        if any(sameness.is_same(new.entry.text, each.text) for each in others if each.id not in new.raw):
            return False
        return intake.is_news(self._shelves, new.entry, but=new.raw) and not self._rules.repeated(new.entry)

    def _propose(self, new: _Judged) -> str:
        """A proposal may be for the team, as the user reads it first."""
        access, old = self._access, new.replaces
        side = PRIVATE if claims.may_be_personal(new.entry) else SHARED
        if old and side == SHARED and old.vault != access.place.root:
            side = PRIVATE
        writer = access.writer_for(side if access.is_shared else "")
        replacement = Replacement(old=old, reasons=_REPLACES) if old and old.vault == writer.place.root else None
        with writer.changing() as draft:
            entry = placement.route(draft, new.entry)
            asked = proposals.propose(writer, new.held, entry, replacement=replacement, rests_on=new.rests_on)
        self._withdraw(new.raw)
        return asked.proposal or ""

    def _save(self, saving: Sequence[_Judged]) -> Reflected:
        if not saving:
            return Reflected()
        writer = self._access.writer_for(PRIVATE)
        writer.require_history("saving what nobody has read")
        near = [[*filter(None, [each.extends]), *remember.close_to(writer, each.entry)] for each in saving]
        written: list[Entry] = []
        with writer.changing() as draft:
            for new, close in zip(saving, near, strict=True):
                # Only the user's own word ends an entry.
                ended = [new.replaces.id] if new.replaces and new.rests_on == SAID else []
                found = filter(None, map(draft.find, [*ended, *new.raw]))
                entry = new.entry._replace(supersedes=tuple(each.id for each in found if each.status == "active"))
                others = [each for each in close if each.id not in entry.supersedes]
                written.append(placement.add(draft, placement.route(draft, entry, "", others), others))
            message = f"Reflection saved {messages.count(len(written), 'entry', 'entries')}"
            saved = writer.commit(draft, OP, message, outcome="created")
        for new, entry in zip(saving, written, strict=True):
            self._follow_up(new, entry._replace(vault=writer.place.root))
        entries = (new.entry._replace(vault=writer.place.root) for new in saving)
        clashes = (rule for each in written for rule, _ in self._rules.contradicted(each)[:1])
        warnings = tuple(remember.disagreement(rule, self._access.place.project) for rule in clashes)
        return Reflected(entries=tuple(entries), changes=tuple(filter(None, [saved.change])), warnings=warnings)

    def _saved_already(self, entry: Entry) -> Entry | None:
        """By a run that was killed just after its change."""
        found = filter(None, (shelf.get(entry.id) for shelf in self._shelves))
        return next((each for each in found if (each.title, each.body) == (entry.title, entry.body)), None)

    def _follow_up(self, new: _Judged, saved: Entry) -> None:
        if new.entry.confidence == "confirmed":
            accepted.accept([saved])
        self._withdraw((saved.id, *new.raw))
        if new.replaces and new.replaces.id not in saved.supersedes:
            self._ask_if_replaces(saved, new.replaces)

    def _ask_if_replaces(self, entry: Entry, old: Entry) -> None:
        """It is recalled at once, and takes the place of a shared entry only when the user approves."""
        access, replacement = self._access, Replacement(old=old, reasons=_REPLACES)
        if old.vault == entry.vault:
            writer, why = access.writer_for(PRIVATE), "only the user can say that an entry no longer holds"
            proposals.propose(writer, why, entry, replacement=replacement, op=proposals.REPLACE)
        elif old.vault == access.place.root:
            writer, why = access.writer_for(SHARED), policy.NOT_APPROVED
            proposals.propose(writer, why, entry, replacement=replacement, op=proposals.MOVE, arguments={"to": SHARED})

    def _withdraw(self, entry_ids: Sequence[str]) -> None:
        """A candidate has nothing left to ask once the same words are kept in a better form."""
        for shelf in self._shelves:
            for waiting in inbox.waiting(shelf.place):
                if waiting.op == "write" and waiting.entry.id in entry_ids:
                    inbox.remove(shelf.place, waiting)


def _overlap(raw: Entry, quote: str) -> bool:
    return bool(raw.quote and quote) and (raw.quote in quote or quote in raw.quote)


def _is_said_again(finding: Finding, old: Entry) -> bool:
    """Not if the entry is newer than the sentence, for then it may be the agent's own save of that."""
    passage = finding.passage
    if not (passage and passage.by == request.USER and finding.is_sure):
        return False
    is_older = filters.start(old) < clock.sortable(passage.time)
    return is_older and sameness.compare(finding.entry.quote, old.text) != sameness.OPPOSITE
