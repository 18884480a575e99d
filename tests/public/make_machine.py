"""Write a sample of a whole machine:  PYTHON_OF_A_RELEASE tests/public/make_machine.py COMMIT

It has what one project's sample lacks: worktrees, private vaults, a remote, wiring and a secret that was typed by hand.
"""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from make_sample import BASE, anonymous, hook, memskill

from memskill import Vault

NO_MODEL = ("--no-model", "--client", "none")


def git(*words):
    subprocess.run(["git", *words], check=True, capture_output=True)


def enter(name, *, is_repository=False):
    (BASE / name).mkdir(exist_ok=True)
    os.chdir(BASE / name)
    if is_repository:
        git("init", "-q", "-b", "main")
        git("commit", "-qm", f"Start {name}", "--allow-empty")


def save(text, **options):
    vault = Vault.open(personal=True)
    saved = vault.remember(text, **options)
    vault.close()
    return saved


def live():
    enter("app", is_repository=True)
    memskill("init", "--shared", "--no-model", "--client", "claude", "--client", "codex")
    save("Install with pnpm", type="preference")
    Vault.open().forget(save("Never use tabs in this repository.", type="preference").entry.id)
    memskill("remember", "A guess from the main checkout")
    git("add", ".")
    git("commit", "-qm", "Memory")
    for name in ("live", "removed"):
        git("-C", BASE / "app", "worktree", "add", "-q", "-b", name, BASE / name)
        os.chdir(BASE / name)
        save(f"A fact from the {name} worktree", type="fact")
        memskill("remember", f"A guess from the {name} worktree")
        hook("UserPromptSubmit", prompt=f"Why is the {name} xylophone slow?", session_id=name)
        memskill("checkpoint", f"Half done in {name}")
    git("-C", BASE / "app", "worktree", "remove", "--force", BASE / "removed")

    for name, is_repository in (("solo", True), ("plain", False)):
        enter(name, is_repository=is_repository)
        memskill("init", "--private", *NO_MODEL)
        save(f"Invoices of {name} are numbered per year")
        memskill("remember", f"A guess in {name}")
    save("Answer in British English", type="user")
    git("init", "-q", "--bare", BASE / "remote.git")
    memskill("sync", "--all", str(BASE / "remote.git"))

    enter("notes")
    Path("router.md").write_text("# Router\n\nIt is in the hall.\n\npassword: Tr0ub4dor-3xq\n", encoding="utf-8")
    memskill("init", ".", "--adopt", *NO_MODEL)
    vault = Vault.open()
    vault.edit(vault.entries()[0].id, tags=["network"])
    vault.close()
    memskill("sync", str(BASE / "remote.git"))


if __name__ == "__main__":
    target = Path(__file__).resolve().with_name("samples") / "machine" / f"{sys.argv[1]}.tar.gz"
    BASE.mkdir()
    try:
        (BASE / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n", encoding="utf-8")
        os.environ |= {"HOME": str(BASE), "MEMSKILL_HOME": str(BASE / "state")}
        live()
        with tarfile.open(target, "x:gz") as archive:
            for path in sorted(BASE.iterdir()):
                archive.add(path, path.name, filter=anonymous)
    finally:
        shutil.rmtree(BASE)
