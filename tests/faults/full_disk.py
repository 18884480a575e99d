"""Run in a mount namespace: try an operation on a small disk with ever more room, and print each refusal."""

import os
import subprocess
import sys
from pathlib import Path

from memskill import MemskillError, Vault

disk, root, state = map(Path, sys.argv[1:])
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "none", disk], check=True)
os.environ["MEMSKILL_HOME"] = str(state)
vault = Vault.init(root, policy="auto", model=False)
vault.remember("Tulips want cold winters", category="garden")


def files():
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def until_it_fits(operation):
    for pages in range(200):
        before, changes = files(), len(vault.log())
        vault.close()
        free = os.statvfs(disk)
        (disk / "filler").write_bytes(bytes(free.f_bavail * free.f_frsize - pages * 4096))
        try:
            assert vault.search("tulips"), "reading needs no room"
            return operation()
        except MemskillError as error:
            print(error)
        finally:
            (disk / "filler").unlink()
        assert len(vault.log()) == changes
        assert files() == before
    raise AssertionError("it never fitted")


until_it_fits(lambda: vault.remember("Roses want deep watering. " * 200, category="garden"))
assert len(vault.entries()) == 2
until_it_fits(vault.undo)
assert len(vault.entries()) == 1
assert [change.op for change in vault.log()] == ["undo", "write", "write", "init"]
