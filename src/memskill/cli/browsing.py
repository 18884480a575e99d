"""ui."""

from __future__ import annotations

import click

from memskill.cli.common import Run, command, personal_option, say
from memskill.vault.workspace import Workspace


@command("ui")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="0 picks a free one. Default: 7457, if free.")
@click.option("--no-open", is_flag=True, help="Print the address, and open no browser.")
@personal_option
def ui(run: Run, port: int | None, no_open: bool, personal: bool) -> None:
    """Open a local page to see, review and correct what is remembered.

    It runs until Ctrl-C. Its address holds a new token each time, and whoever has it acts as you.
    """
    import threading
    import webbrowser

    from memskill.web import server
    from memskill.web.desk import Desk

    def ready(url: str) -> None:
        run.answer({"url": url}, [url])
        say("The page runs until you press Ctrl-C.")
        if not no_open:
            # Some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    server.serve(Desk(lambda: Workspace.find(".", by="user", chosen=run.chosen, personal=personal)), port, ready)
