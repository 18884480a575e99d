"""A secret in the user's own file is masked wherever it is shown or sent, and stays in that file."""

import pytest
from machines import Machine, bare
from support import ask, at_terminal, git, holding, read, run, snapshot, write

from memskill import Vault
from memskill.errors import RefusedError
from memskill.results import Change
from memskill.sharing import remote as arriving
from memskill.sharing.vaults import sync_status
from memskill.storage.history import History
from memskill.text.secrets import MASK
from memskill.write import masks, recovery

SECRET, OTHER = "Tr0ub4dor-3xq", "c0rrect-H0rse9"
PATH = "memory/router.md"
NOTE = f"# Router\n\nThe router is in the hall.\n\nIts label says:\n\npassword: {SECRET}\n"
TWO = f"Upstairs\npassword: {SECRET}\n\nDownstairs\npassword: {OTHER}"
KEY = "-----BEGIN PRIVATE KEY-----\r\nMIIEvQIBADANBgkqhkiG9w0B\r\nBKcwggSjAgEAAoIBAQC7\r\n-----END PRIVATE KEY-----"


def note(vault, data=NOTE):
    write(vault.path / PATH, data)
    return next(entry for entry in vault.entries() if entry.path == PATH)


def user():
    return Vault.find(".", by="user")


@pytest.fixture
def pair(tmp_path):
    remote = bare(tmp_path / "remote.git")
    return Machine(tmp_path, "desk", remote), Machine(tmp_path, "laptop", remote)


def test_the_real_curl_note_comes_back_to_the_byte(unpacked):
    vault = Vault.init(unpacked("til") / "unix", adopt=True, model=False)
    entry = next(each for each in vault.entries() if each.title == "Authorize A cURL Request")
    before = read(vault.path / entry.path)
    assert MASK in entry.text
    vault.edit(entry, text=f"{entry.text}\n\nMore.")
    assert read(vault.path / entry.path).endswith(f"{before}\nMore.\n")
    vault.forget(entry.id)
    vault.undo()
    vault.undo()
    assert read(vault.path / entry.path) == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_edit_of_the_masked_text_keeps_the_bytes(vault, encoding):
    before = (NOTE.replace("\n", "\r\n") + f"\r\n{KEY}\r\n").encode(encoding)
    entry = note(vault, before)
    assert vault.edit(entry, text=entry.text).outcome == "unchanged"
    saved = vault.edit(entry, text=entry.text.replace("hall", "attic").replace("password", "Admin password"))
    assert SECRET not in repr(saved)
    wanted = before.decode(encoding).replace("hall", "attic").replace("password", "Admin password")
    assert (vault.path / PATH).read_bytes().decode(encoding).endswith(wanted)
    vault.undo()
    assert (vault.path / PATH).read_bytes() == before


@pytest.mark.parametrize(
    "wanted",
    [
        f"Downstairs\npassword: {OTHER}\n\nUpstairs\npassword: {SECRET}",
        f"Downstairs\npassword: {OTHER}",
        f"Attic\npassword: {SECRET}\n\nCellar\npassword: {OTHER}",
        "No more passwords here",
    ],
)
def test_each_mask_gets_its_own_secret(vault, wanted):
    entry = note(vault, f"# Routers\n\n{TWO}\n")
    vault.edit(entry.id, text=wanted.replace(SECRET, MASK).replace(OTHER, MASK))
    assert read(vault.path / PATH).endswith(f"\n{wanted}\n")


@pytest.mark.parametrize("text", [f"One\n\npassword: {MASK}\n\nTwo", f"Upstairs\nsay {MASK}\n\nDownstairs\nsay {MASK}"])
def test_an_edit_that_would_guess_or_unmask_is_refused(vault, text):
    entry = note(vault, f"# Routers\n\n{TWO}\n")
    before = snapshot(vault.path, without=())
    with pytest.raises(RefusedError, match="edit the file by hand"):
        vault.edit(entry.id, text=text)
    assert snapshot(vault.path, without=()) == before


def test_an_approved_proposal_keeps_the_secret(project, home):
    entry = note(Vault.init(project, model=False))
    proposal = ask("edit", entry.id, "--text", entry.text.replace("password", "Admin password"))["proposal"]
    assert SECRET not in run("inbox").stdout
    at_terminal("inbox", "approve", proposal)
    assert f"Admin password: {SECRET}\n" in read(project / PATH)


@pytest.mark.parametrize(
    "change",
    [
        lambda vault, entry: vault.move(entry.id, category="net"),
        lambda vault, entry: vault.move(entry.id, type="decision"),
        lambda vault, entry: vault.remember("It is white", into=entry.id),
        lambda vault, entry: vault.remember(entry.text.replace("hall", "attic"), supersedes=entry.id),
    ],
)
def test_the_secret_goes_where_its_entry_goes_and_nowhere_else(vault, change):
    entry = note(vault)
    before = snapshot(vault.path)
    saved = change(vault, entry)
    assert f"password: {SECRET}" in read(vault.path / saved.entry.path)
    for path, data in snapshot(vault.path, without=()).items():
        assert "tr0ub4dor" not in (path + data.decode().replace(f"password: {SECRET}", "")).lower()
    assert SECRET not in repr([saved, vault.entries(), vault.log()])
    vault.undo()
    assert snapshot(vault.path) == before


def test_a_move_to_the_personal_vault_takes_the_secret_along(vault, home):
    at_terminal("move", note(vault).id, "--global")
    assert any(SECRET in read(path) for path in home.rglob("router.md"))


def test_the_page_masks_history(vault):
    entry = note(vault)
    saved = vault.edit(entry, text=entry.text.replace("says", "reads"))
    review = user().review
    shown = repr([review.diffs(saved.change), review.versions(entry.id)])
    assert (MASK in shown, SECRET in shown) == (True, False)


def test_undoing_a_change_whose_history_is_masked_keeps_the_secret(vault):
    history, edited = History(user()._access.place), NOTE.replace("hall", "attic")
    history.commit(recovery.external("Changed on disk"), {PATH: masks.masked(PATH, NOTE.encode())})
    change = Change(id="caaaaaaa", op="update", message="Updated", time=vault.log()[0].time, by="user")
    history.commit(change, {PATH: masks.masked(PATH, edited.encode())})
    write(vault.path / PATH, edited)
    vault.undo(change.id)
    assert read(vault.path / PATH) == NOTE


def test_a_purge_clears_the_secret_from_history(vault, home, project):
    entry = note(vault)
    vault.edit(entry.id, title=f"Router {MASK}")
    vault.forget(entry.id)
    assert holding([SECRET], home)
    user().sharing.purge(entry.id)
    assert holding([SECRET, "router"], home, project) == []


def test_a_sync_sends_no_secret_keeps_ours_and_comes_to_rest(pair):
    desk, laptop = pair
    write(desk.root / PATH, NOTE.encode("utf-8-sig"))
    desk.sync(), laptop.sync()
    assert read(laptop.root / PATH) == NOTE.replace(SECRET, MASK)
    write(laptop.root / PATH, read(laptop.root / PATH).replace("hall", "attic"))
    write(desk.root / PATH, read(desk.root / PATH) + "\nIt is white.\n")
    laptop.sync(), desk.sync(), laptop.sync()
    assert read(desk.root / PATH).startswith("\ufeff")
    assert read(desk.root / PATH).endswith(f"{NOTE}\nIt is white.\n".replace("hall", "attic"))
    tips = git(desk.remote, "for-each-ref")
    assert [(done.pulled, done.pushed, done.change) for done in (desk.sync(), laptop.sync())] == [(0, 0, None)] * 2
    assert git(desk.remote, "for-each-ref") == tips
    assert sync_status(desk._access.shelf(desk._access.place))["edited"] == []
    desk.sync(rewrite=True)
    assert holding([SECRET], desk.remote, laptop.home) == []


def test_a_rename_and_a_conflict_on_another_machine_keep_our_secret(pair):
    desk, laptop = pair
    write(desk.root / PATH, NOTE)
    desk.sync(), laptop.sync()
    (laptop.root / PATH).rename(laptop.root / "memory/net.md")
    laptop.sync(), desk.sync()
    assert read(desk.root / "memory/net.md") == NOTE
    for machine, room in ((desk, "attic"), (laptop, "cellar")):
        write(machine.root / "memory/net.md", read(machine.root / "memory/net.md").replace("hall", room))
    laptop.sync()
    assert desk.sync().conflicts
    assert [SECRET in read(path) for path in desk.root.glob("memory/net*.md")] == [True, True]
    assert holding([SECRET], desk.remote) == []


def test_a_pull_that_would_unmask_a_secret_says_how_to_have_it_back(pair):
    desk, laptop = pair
    write(desk.root / PATH, NOTE)
    desk.sync(), laptop.sync()
    write(laptop.root / PATH, read(laptop.root / PATH).replace("password:", "say"))
    laptop.sync()
    done = desk.sync()
    assert [notice.code for notice in done.warnings] == ["secret-displaced"]
    desk.undo(done.change)
    assert read(desk.root / PATH) == NOTE
    assert holding([SECRET], desk.remote) == []


@pytest.mark.parametrize("at", [0, 23_990, 48_000, 99_000, 120_000])
def test_a_secret_is_found_in_any_part_of_a_later_version(at):
    screen, filler = arriving.SecretScreen(), b"some line\n" * 12_000
    assert screen.file(PATH, filler) == filler
    for secret in (f"password: {SECRET}", KEY):
        data = filler[:at] + f"{secret}\n".encode() + filler[at:]
        assert screen.file(PATH, data) == masks.masked(PATH, data) != data


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("mysql \\", "-pTr0ub4dor3x"),
        ("<private>", "my address</private>"),
        ("-----BEGIN PRIVATE KEY-----", "a key\n-----END PRIVATE KEY-----"),
    ],
)
def test_a_secret_is_found_that_a_later_version_begins_in_the_entry_above(start, end):
    screen, clean = arriving.SecretScreen(), f"## One\n- a\n## {end}\n".encode()
    assert screen.file(PATH, clean) == clean
    data = clean.replace(b"- a", start.encode())
    assert screen.file(PATH, data) == masks.masked(PATH, data) != data
