"""ui."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable

import click

from memskill.cli.common import Run, command, personal_option, say
from memskill.errors import MemskillError
from memskill.vault.core import Vault

_OPEN = "import sys, webbrowser; sys.exit(not webbrowser.open(input()))"


def _opens_unseen(url: str) -> bool:
    """In a process with none of our streams, since browsers and `xdg-open` print the address that they are given."""
    import subprocess

    # With no TERM, a browser that needs a terminal is not tried.
    environment = {name: value for name, value in os.environ.items() if name != "TERM"}
    done = subprocess.run(
        [sys.executable, "-I", "-c", _OPEN],
        input=url.encode(),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=environment,
        check=False,
    )
    return done.returncode == 0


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

    failed = threading.Event()

    def open_unseen(url: str, stop: Callable[[], None]) -> None:
        if not _opens_unseen(url):
            failed.set()
            stop()

    def ready(url: str, stop: Callable[[], None]) -> None:
        # Some browsers return only when they are closed, hence the threads.
        if run.by == "agent":
            address = url.partition("?")[0]
            run.answer({"url": address}, [f"Opening {address} in the user's browser, which alone gets its token."])
            threading.Thread(target=open_unseen, args=(url, stop), daemon=True).start()
        else:
            run.answer({"url": url}, [url])
            if not no_open:
                threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        say("The page runs until you press Ctrl-C.")

    server.serve(Desk(lambda: Vault.find(".", by="user", chosen=run.chosen, personal=personal)), port, ready)
    if failed.is_set():
        raise MemskillError("No browser could be opened here. Ask the user to run `memskill ui` in their terminal.")
