"""The options of `init` that choose an engine, under mem-skill's names."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from memskill.cli.common import Run, several
from memskill.search import engine

if TYPE_CHECKING:
    from memskill.write.access import Access

options = several(
    click.option("--mem-engine", metavar="NAME", help="What finds the candidates of a search: `default`, `qmd`, …"),
    click.option("--qmd-scope", type=click.Choice(["project", "global"]), help="Which collection names to offer."),
    click.option("--qmd-knowledge", metavar="NAME", help="QMD's collection for knowledge-base/."),
    click.option("--qmd-experience", metavar="NAME", help="QMD's collection for experience/."),
    click.option("--qmd-mask", metavar="GLOB", help="The files that QMD indexes. Default: `**/*.md`."),
)


def take(given: dict[str, Any]) -> dict[str, str]:
    """Take these options out of the command's."""
    names = [name for name in given if name.startswith(("mem_", "qmd_"))]
    found = {name[4:]: value for name in names if (value := given.pop(name)) is not None}
    if found.keys() - {"engine"} and found.get("engine") != "qmd":
        raise click.UsageError("The --qmd options go with --mem-engine=qmd.")
    engine.check_name(found.get("engine", engine.DEFAULT))
    return found


def _ask(question: str, default: str, choices: tuple[str, ...]) -> str:
    if choices == ("yes", "no"):
        return "yes" if click.confirm(question, default=default == "yes", err=True) else "no"
    return str(click.prompt(question, default, type=click.Choice(choices) if choices else str, err=True))


def settings_for(run: Run, access: Access, taken: dict[str, str]) -> dict[str, str]:
    if taken.get("engine") != "qmd":
        return taken
    from memskill.setup import engine_choice

    return {"engine": "qmd"} | engine_choice.for_qmd(access, taken, _ask if run.can_ask else None)
