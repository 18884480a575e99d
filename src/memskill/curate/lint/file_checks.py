"""Faults in the files themselves: secrets, conflicts, and what cannot be read."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from memskill import kinds
from memskill.curate.lint.findings import ERROR, WARNING, Finding
from memskill.curate.survey import Survey
from memskill.results import Problem


def faults(survey: Survey, problems: Sequence[Problem]) -> Iterator[Finding]:
    for problem in [*problems, *_unscanned_copies(survey, {problem.path for problem in problems})]:
        is_conflict = "conflict" in problem.message
        entries = (e for e in survey.entries.values() if e.status == "conflict" and e.path == problem.path)
        check = "conflict" if is_conflict else "secret" if "holds a secret" in problem.message else "bad-file"
        yield Finding(
            check=check,
            severity=WARNING if check == "bad-file" else ERROR,
            message=f"{problem}.",
            path=problem.path,
            line=problem.line,
            entries=tuple(entries)[:3] if is_conflict else (),
        )


def _unscanned_copies(survey: Survey, reported: set[str]) -> Iterator[Problem]:
    """A copy of a journal, a list or the log has a name that is not memory, so no read has seen it."""
    stems = {(folder, name.rpartition(".")[0]) for folder, _, name in (p.rpartition("/") for p in survey.paths)}
    for folder in sorted({folder for folder, _ in stems}):
        try:
            names = sorted(os.listdir(os.path.join(survey.layout.root, folder)))
        except OSError:
            continue
        for name in filter(kinds.is_conflict_copy, names):
            path = f"{folder}/{name}".lstrip("/")
            if path not in reported and any(at == folder and stem and name.startswith(stem) for at, stem in stems):
                yield Problem(path=path, line=1, message="a sync client's conflict copy; merge it, then delete it")
