"""Several machines in one process, each with its own state, and a bare repository between them."""

import json
import os
from pathlib import Path

from support import git, snapshot

from memskill import Vault
from memskill.storage.files import CONFIG


class Machine:
    """Whatever is asked of it is done in its own home."""

    def __init__(self, folder, name, remote):
        self.name, self.remote = name, str(remote)
        self.home, self.root = folder / name, (folder / name / "vault").resolve()
        self.enter()
        settings = self.home / "state/config/settings.json"
        settings.parent.mkdir(parents=True)
        settings.write_text(json.dumps({"author": name, "model": "none"}), encoding="utf-8")
        self._vault = Vault.init(self.root, policy="auto", model=False)

    def enter(self):
        os.environ["MEMSKILL_HOME"] = str(self.home / "state")
        return self

    def __getattr__(self, name):
        return getattr(self.enter()._vault, name)

    def sync(self, **options):
        return self.sharing.sync(self.remote, **options)

    def purge(self, entry_id):
        return self.sharing.purge(entry_id)[0]

    def inbox(self):
        return Vault(self._access).inbox.waiting()

    def files(self):
        return snapshot(self.root, without=(CONFIG,))

    def texts(self):
        return sorted(entry.text for entry in self.entries())


def bare(folder):
    Path(folder).mkdir(parents=True)
    git(folder, "init", "-q", "--bare")
    return folder


def settle(*machines):
    """Until all have everything."""
    for machine in (*machines, *machines[:-1]):
        machine.sync()
    assert all(machine.files() == machines[0].files() for machine in machines)
