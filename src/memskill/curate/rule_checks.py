"""Lint for the project's instruction files: the lines that an entry may contradict."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from memskill.adapters import instructions
from memskill.curate import edits
from memskill.entry import Entry
from memskill.reports.upkeep import WARNING, Finding, Fix, named
from memskill.storage.places import Place
from memskill.text import secrets
from memskill.write import rule_edits
from memskill.write.draft import Draft
from memskill.write.rule_edits import RuleEdit


def contradictions(place: Place, entries: Iterable[Entry]) -> Iterator[Finding]:
    rules = instructions.Instructions([] if place.kind == "personal" else instructions.of_project(place.project))
    for entry in entries if rules.files else ():
        for rule, clash in rules.contradicted(entry):
            where = instructions.where(rule, place.project)
            text = " ".join(line.removeprefix("- ") for line in entry.text.split("\n") if line)
            # The rest of a longer rule stays as it is.
            is_part = clash.second in rule.text and clash.second[-1] in ".!" and clash.second != rule.text
            text = rule.text.replace(clash.second, text.rstrip(".") + ".") if is_part else text
            old, new = rules.files[rule.file].with_text(rule, text)
            edit = RuleEdit(file=rule.file, start=rule.start, old=old, new=new)
            shares = "" if entry.vault == place.root else ", which shares your private words"
            fixes = [Fix(does=secrets.mask(f'Have {where} say "{text}"{shares}'), apply=partial(_plan, edit))]
            if entry.vault == place.root:
                fixes.append(
                    Fix(does=f"Keep the line, and archive {entry.id}", apply=partial(edits.archive, entry=entry))
                )
            yield Finding(
                check="contradiction",
                severity=WARNING,
                message=secrets.mask(f'{named(entry)} and {where}, "{rule.text[:200]}", may disagree: {clash.kind}.'),
                about=rule.text,
                entries=(entry,),
                path=where.rpartition(":")[0],
                line=rule.start + 1,
                quotes=(clash.first,),
                fixes=tuple(fixes),
                weight=1 + clash.strength,
            )


def _plan(edit: RuleEdit, draft: Draft) -> None:
    rule_edits.edited([*draft.rule_edits, edit])
    draft.rule_edits.append(edit)
