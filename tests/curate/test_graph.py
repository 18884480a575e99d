"""Links resolve as they do in Obsidian, can be walked, and follow their entries."""

import pytest
from support import read, run, write

from memskill import Vault


@pytest.fixture
def notes(project):
    write("Projects/Billing.md", "---\naliases: [Invoicing]\n---\n# Billing\n\n## Limits\n\nSee [[Ledger]].\n")
    write("Projects/Ledger.md", "# Ledger\n\nAccounts.\n\n## Connections\n- [[Storage]] — dependency: holds its rows\n")
    write("Archive/Ledger.md", "# Old ledger\n\nGone.\n")
    write("Storage.md", '# Storage <b>"x"</b>\n\nDisks, and [[Nowhere]].\n')
    vault = Vault.init(project, adopt=True, model=False)
    return {each.path: each.id for each in vault.entries()}


def test_a_link_leads_where_obsidian_takes_it(notes, cli):
    forms = [
        "billing",
        "Billing|the money",
        "Billing#Limits",
        "Billing#^b1",
        "Projects/Billing.md",
        "../Projects/Billing",
    ]
    forms += ["Invoicing", r"Billing\|in a table"]
    for number, form in enumerate(forms):
        write(f"Daily/{number}.md", f"Read ![[{form}]].\n\n```\n[[Storage]]\n```\n")
    edges = cli("graph")["edges"]
    assert [each["target"] for each in edges if each["source"] not in notes.values()] == [
        notes["Projects/Billing.md"]
    ] * len(forms)


def test_the_walk_goes_both_ways_to_a_depth(notes, cli):
    def reached(depth):
        return {each["path"]: each["depth"] for each in cli("graph", notes["Storage.md"], "--depth", depth)["nodes"]}

    assert reached(1) == {"Storage.md": 0, "Projects/Ledger.md": 1}
    assert reached(2) == reached(1) | {"Projects/Billing.md": 2}
    found = cli("graph", notes["Storage.md"], "--depth", 1)
    assert [each["note"] for each in found["edges"]] == ["dependency: holds its rows"]
    assert found["unresolved"] == [{"source": notes["Storage.md"], "target": "Nowhere"}]


def test_a_title_stays_text_in_mermaid(notes):
    assert run("graph", notes["Storage.md"], "--depth", 1, "--mermaid").stdout.splitlines() == [
        "graph LR",
        '  n0["Storage #60;b#62;#34;x#34;#60;/b#62;"]',
        '  n1["Ledger"]',
        '  n1 -->|"dependency: holds its rows"| n0',
    ]


def test_every_link_follows_a_rename_and_a_move(vault, lessons, cli):
    lessons(("Lockfile", "Pin it."), ("Caches", "Key them as in [[#Lockfile]]."))
    write("memory/ci.md", "---\nname: ci\ndescription: CI\ntype: project\n---\nSee [[ops#Lockfile|the rule]].\n")
    target = next(each.id for each in vault.entries() if each.title == "Lockfile")
    vault.edit(target, title="Pinning")
    vault.move(target, category="builds")
    assert "See [[builds#Pinning|the rule]]." in read("memory/ci.md")
    found = cli("graph", target)
    assert (len(found["edges"]), found["unresolved"]) == (2, [])
