"""What a person says of themselves, or marks as private, stays out of the files that others get."""

import json

import pytest
from support import ask, ask_as_user, holding, hook, read, run, write

from memskill import Vault
from memskill.errors import RefusedError
from memskill.text import secrets

OLD, OWN = "Deploys use make fast", "My burnout means deploys use make slow"
MARKED = "<private>ask Marguerite for the pin</private>"
CHANGES = {
    "supersede": lambda old: ("remember", OWN, "--supersedes", old),
    "add": lambda old: ("remember", OWN, "--into", old),
    "edit": lambda old: ("edit", old, "--text", OWN),
    "title": lambda old: ("edit", old, "--title", "My burnout"),
    "summary": lambda old: ("edit", old, "--summary", "When my burnout is bad"),
}


@pytest.fixture
def old(shared):
    return ask_as_user("remember", OLD)["entry"]


def codes(answer):
    return [warning["code"] for warning in answer["warnings"]]


@pytest.mark.parametrize("how", CHANGES)
def test_it_changes_a_shared_entry_only_on_approval(shared, old, how):
    answer = ask_as_user(*CHANGES[how](old))
    assert not holding(["burnout"], shared / ".memory")
    assert ask("show", old)["entry"]["status"] == "active"
    ask_as_user("inbox", "approve", answer["proposal"])
    assert holding(["burnout"], shared / ".memory")
    assert ask("show", old)["entry"]["status"] == ("superseded" if how == "supersede" else "active")


@pytest.mark.parametrize("how", ["supersede", "add", "edit"])
@pytest.mark.parametrize("policy", ["ask", "auto"])
def test_nor_does_an_agent_share_it_with_the_users_sentence(shared, old, how, policy):
    ask_as_user("config", "policy", policy)
    hook(OWN)
    assert ask(*CHANGES[how](old), "--quote", OWN)["proposal"]
    assert not holding(["burnout"], shared / ".memory")


def test_in_place_of_two_entries_it_waits_and_then_replaces_both(shared, old):
    other = ask_as_user("remember", "Tulips want cold winters")["entry"]
    answer = ask_as_user("remember", OWN, "--supersedes", old, "--supersedes", other)
    assert not holding(["burnout"], shared / ".memory")
    ask_as_user("inbox", "approve", answer["proposal"])
    assert [ask("show", each)["entry"]["status"] for each in (old, other)] == ["superseded"] * 2


def test_a_proposal_that_is_reworded_to_speak_of_the_user_becomes_private(shared):
    waiting = ask_as_user("remember", OLD, "--propose")["proposal"]
    ask_as_user("inbox", "edit", waiting, "--text", OWN)
    assert ask_as_user("inbox", "approve", waiting)["outcome"] == "created"
    assert not holding(["burnout"], shared / ".memory")


def test_what_was_chosen_or_is_not_about_the_user_is_done_at_once(shared, old):
    assert ask_as_user("edit", old, "--text", "Deploys use `for i in a b`, then make fast")["outcome"] == "updated"
    cued = ask_as_user("remember", "Deploys use make all", "--supersedes", old, "--context", "push my changes")
    assert (ask("show", old)["entry"]["superseded_by"], codes(cued)) == (cued["entry"], [])
    chosen = ask_as_user("remember", OWN, "--supersedes", cued["entry"], "--shared")
    assert (ask("show", cued["entry"])["entry"]["superseded_by"], codes(chosen)) == (chosen["entry"], [])
    assert ask_as_user("edit", chosen["entry"], "--tag", "deploys2")["warnings"] == []
    corrected = ask_as_user("edit", chosen["entry"], "--text", "My burnout means deploys wait")
    assert (corrected["outcome"], codes(corrected)) == ("updated", ["shared"])
    assert codes(ask_as_user("remember", "I deploy on Mondays", "--supersedes", chosen["entry"])) == ["shared"]


def test_a_program_has_one_vault(shared, old):
    vault = Vault.open(shared / ".memory")
    assert vault.edit(old, text=OWN).entry.text == OWN
    assert vault.remember("I deploy on Mondays", supersedes=old).entry.supersedes == (old,)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (f"Use the sandbox {MARKED}", "Use the sandbox"),
        (f"Use {MARKED} the sandbox", "Use the sandbox"),
        ("Use <PRIVATE>a\n<private>b</private>\nc</Private>it", "Use it"),
        ("Hide it between `<private>` and `</private>`", "Hide it between `<private>` and `</private>`"),
    ],
)
def test_a_marked_part_is_left_out(vault, text, kept):
    saved = vault.remember(text)
    assert (saved.entry.text, bool(saved.warnings)) == (kept, text != kept)


def test_no_writer_stores_a_marked_part(shared, old, home, tmp_path):
    fields = ("--title", "--summary", "--context", "--source", "--tag", "--file", "--path", "--command", "--quote")
    options = [part for name in (*fields, "--category") for part in (name, f"refunds {MARKED}")]
    new = ask_as_user("remember", f"Use the sandbox account {MARKED}", *options)
    assert "left-out" in codes(new)
    ask_as_user("remember", "Prices are cents", "--rejected", f"Floats {MARKED}")
    ask_as_user("remember", f"And make clean {MARKED}", "--into", old)
    ask_as_user("edit", old, "--text", f"Deploys use make slow {MARKED}")
    ask_as_user("link", old, new["entry"], "--note", f"both ship {MARKED}")
    waiting = ask("remember", f"Tulips want cold winters {MARKED}")["proposal"]
    ask_as_user("inbox", "edit", waiting, "--title", f"Tulips {MARKED}")
    ask_as_user("inbox", "approve", waiting)
    ask_as_user("plan", "start", f"- [x] Add the cache {MARKED}")
    ask_as_user("plan", "finish", f"It is cached {MARKED}")
    write(tmp_path / "doc.md", f"# Roses\n\nAlways prune roses in March. {MARKED}\n")
    rows = [{"text": f"Prune roses early {MARKED}", "title": f"Roses {MARKED}", "category": f"garden {MARKED}"}]
    ask_as_user("ingest", str(tmp_path / "doc.md"), "--entries", "-", stdin=json.dumps(rows))
    assert len(ask("list")["entries"]) == 6
    assert not holding(["Marguerite", "marguerite"], shared / ".memory", home)


@pytest.mark.parametrize("text", ["Use the sandbox <private>ask\nMarguerite", MARKED])
def test_an_unclosed_part_or_nothing_else_is_refused(vault, text):
    with pytest.raises(RefusedError, match="<private> part"):
        vault.remember(text)
    assert vault.entries() == []


def test_one_that_was_typed_into_a_private_file_stays_there(shared):
    name = ask_as_user("remember", "Use the sandbox account", "--title", "Refunds", "--private")["entry"]
    entry = ask("show", name)["entry"]
    path = Vault.open(entry["vault"]).path / entry["path"]
    write(path, read(path).replace("Use the sandbox account", f"Use the sandbox account {MARKED}"))
    shown = ask("show", name)["entry"]["text"]
    assert shown == f"Use the sandbox account {secrets.MASK}"
    ask_as_user("edit", name, "--text", shown.replace("Use", "Take"))
    assert f"Take the sandbox account {MARKED}" in read(path)
    refused = run("move", name, "--shared", env={"MEMSKILL_ACTOR": "user"}, status=1)
    assert "<private> part" in refused.stderr
    assert not holding(["Marguerite", "marguerite"], shared / ".memory")


def test_a_title_that_was_cut_inside_the_part_is_masked_to_its_end():
    text = f'title: "Refunds <private>ask Marguerite…"\r\nid: 1\r\nRefunds {MARKED} wait'
    assert secrets.mask(text) == f'title: "Refunds {secrets.MASK}"\r\nid: 1\r\nRefunds {secrets.MASK} wait'
