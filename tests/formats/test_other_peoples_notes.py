"""Decision records, drawings and Markdown links, as other tools write them."""

import base64
import random
import textwrap

import pytest
from support import ask, read, write

from memskill import Vault
from memskill.formats.memory_file import MemoryFile
from memskill.text import encoded

DATA = base64.b64encode(random.Random(1).randbytes(3000)).decode()


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("---\nstatus: superseded by ADR-0005\n---\n# A", "superseded"),
        ('---\nstatus: "Rejected"\n---\n# A', "archived"),
        ("---\nstatus: accepted\n---\n# A\n\n## Status\n\nDeprecated (2026-01-05)", "archived"),
        ("# A\n\n## Status\n\nAccepted\n\nSuperceded by [5. B](0005-b.md)\n\n## Context", "superseded"),
        ("# A\n\n## Status\n\n~~Accepted~~ **Superseded** by ADR 5", "superseded"),
        ("# A\n\n* Status: deprecated\n* Date: 2026-01-05\n\n## Context", "archived"),
        ("# A\n\n**Status:** ❌ Rejected", "archived"),
        ("# A\n\n| Status | Withdrawn |\n|---|---|", "archived"),
        ("# A\n\n## Status: Rejected", "archived"),
        ("A\n=\n\nStatus\n------\n\nRejected", "archived"),
        ("A\n=\n\nStatus\n------\n\nAccepted\n\nOptions\n-------\n\nRejected: Redis", "active"),
        ("# A\n\n## Status\n\nAccepted\n\nSupersedes [1. B](0001-b.md)", "active"),
        ("# A\n\n## Status\n\n2025-01-05 Rejected\n2026-01-05 Accepted", "active"),
        ("# A\n\n## Status\n\nPartially superseded by ADR-0005", "active"),
        ("# A\n\n## Status\n\nDeprecated calls are half removed.", "active"),
        ("# A\n\n## Status\n\n- [x] Accepted\n- [ ] Rejected", "active"),
        ("# A\n\n## Options\n\n### Redis\n\nStatus: rejected", "active"),
        ("# A\n\n```yaml\nstatus: rejected\n```", "active"),
        ("# All\n\n## One\n\n### Status\n\nRejected\n\n## Two\n\n### Status\n\nAccepted", "active"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_decision_records_status(text, status, ending):
    assert MemoryFile("adr/0002-a.md", f"{text}\n".replace("\n", ending).encode()).entries[0].status == status


@pytest.mark.parametrize("successor", ["ADR-0005", "ADR 5", "[5. Tables](0005-tables.md)", "[[0005-tables]]"])
def test_a_superseded_record_leads_to_the_one_that_replaces_it(project, successor):
    write(project / "adr/0002-queues.md", f"# Queues\n\n## Status\n\nSuperseded by {successor}\n\nRabbitMQ.\n")
    write(project / "adr/0005-tables.md", "# Tables\n\nWorkers poll a table.\n")
    write(project / "adr/0003-kafka.md", "---\nstatus: rejected\n---\n# Kafka\n\nKafka carries the jobs.\n")
    vault = Vault.init(project, adopt=True, model=False)
    assert [hit.entry.title for hit in vault.search("RabbitMQ")] == ["Tables"]
    assert not vault.recall("Does Kafka carry the jobs?").hits
    assert [hit.entry.status for hit in vault.search("Kafka")] == ["archived"]


def test_a_records_status_can_be_changed():
    file = MemoryFile("adr/0002-a.md", b"# A\n\n## Status\n\nRejected\n")
    file.revise(file.entries[0]._replace(status="active"))
    assert MemoryFile(file.path, file.encode()).entries[0].status == "active"


def test_our_own_notes_have_only_the_status_that_they_were_given(vault):
    assert vault.remember("Status: rejected", title="The visa").entry.status == "active"


@pytest.mark.parametrize(
    "data",
    [
        f"%%\n## Drawing\n```compressed-json\n{DATA[:256]}\n\n{DATA[256:300]}\n```\n%%",
        '```json\n{\n\t"type": "excalidraw",\n\t"elements": ["' + DATA[:60] + '"]\n}\n```',
        f"![chart](data:image/png;base64,{DATA})",
        textwrap.fill(DATA, 76),
    ],
    ids=["compressed", "plain", "image", "wrapped"],
)
def test_encoded_data_stays_in_the_file_and_out_of_the_pack(project, data):
    write(project / "Gateway.md", f"The payment gateway calls the ledger.\n\n{data}\n\nIt retries twice.\n")
    vault = Vault.init(project, adopt=True, model=False)
    pack = vault.recall("payment gateway ledger")
    assert "retries twice" in pack.text
    assert DATA[:40] not in pack.text
    vault.edit(pack.hits[0].entry.id, tags=["payments"])
    assert data in read(project / "Gateway.md")


def test_checksums_and_long_paths_are_not_encoded_data():
    text = "\n".join([random.Random(1).randbytes(64).hex()] * 3) + " " + "src/main/java/com/Example/" * 8
    assert encoded.left_out(text) == text


@pytest.mark.parametrize(
    ("link", "leads_to"),
    [
        ("[a](../ops/On%20call.md#rota)", "ops/On call.md"),
        ('[a](<../ops/On call> "title")', "ops/On call.md"),
        ("[a](/ops/On%20call)", "ops/On call.md"),
        ("[a](On%20call.md)", "ops/On call.md"),
        ("[a][1]\n\n[1]: ../ops/", "ops/README.md"),
        ("[a](README.md)", "dev/README.md"),
        ("[a](../README)", "README.md"),
        ("[a](../../README.md) [b](https://example.com/README.md) `[c](README.md)` ![d](README.md)", None),
    ],
)
def test_a_markdown_link_is_a_link(project, link, leads_to):
    for path in ("README.md", "dev/README.md", "ops/README.md", "ops/On call.md"):
        write(project / path, f"This is {path}.\n")
    write(project / "dev/Deploy.md", f"See [the code](main.py) and {link}\n")
    vault = Vault.init(project, adopt=True, model=False)
    linked = [entry.path for entry in vault.entries() if vault.review.detail(entry.id, "").backlinks]
    assert linked == ([leads_to] if leads_to else [])
    assert "broken-link" not in str(ask("lint"))
