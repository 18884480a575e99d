"""The commands that keep a vault and its skills in good order."""

from __future__ import annotations

import click

from memskill.agents.install import targets
from memskill.cli.common import Run, command, dry_run_option
from memskill.cli.installing import here


@command("upgrade")
@dry_run_option
@click.option("--force", is_flag=True, help="Also replace skills that are newer, edited or installed by other means.")
def upgrade(run: Run, dry_run: bool, force: bool) -> None:
    """Refresh the installed skills from this memskill, after a backup.

    It covers this project's skills and your own. One that is newer, or that you edited, is kept.
    """
    from memskill.agents.install import skills

    done = skills.refresh(targets.project_of(*here(run)), dry_run=dry_run, force=force)
    run.answer({"skills": done.rows, "backup": done.backup}, done.lines)


COMMANDS = [upgrade]
