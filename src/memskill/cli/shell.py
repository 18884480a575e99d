"""completion."""

from __future__ import annotations

import click

from memskill.cli.common import Run, command


@command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(run: Run, shell: str) -> None:
    """Print the script that has Tab complete commands and ids.

    It also completes options, settings, types, categories and clients. In zsh, it must come after `compinit`.

    \b
    memskill completion bash >> ~/.bashrc
    memskill completion zsh >> ~/.zshrc
    memskill completion fish > ~/.config/fish/completions/memskill.fish
    """
    from click import shell_completion as shells

    kind = {"bash": shells.BashComplete, "zsh": shells.ZshComplete, "fish": shells.FishComplete}[shell]
    script = kind(click.get_current_context().find_root().command, {}, "memskill", "_MEMSKILL_COMPLETE").source()
    run.answer({"script": script}, [script])
