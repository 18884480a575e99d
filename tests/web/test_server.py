"""Who may ask the page's server, and what each view answers."""

import hashlib
import re
import signal
import socket
import sys
import time

import pytest
from support import ROOT, hook, read, run, snapshot, write

from memskill import Vault
from memskill.errors import ConflictError
from memskill.web import rendering


def test_only_the_page_with_its_token_is_answered(vault, serve):
    entry = vault.remember("Deploys go out on Tuesdays").entry
    ui = serve()
    port = ui.origin.rpartition(":")[2]
    assert ui.origin == f"http://127.0.0.1:{port}"
    page = ui.http.get(ui.url)
    policy = page.headers["content-security-policy"]
    assert (page.status_code, "default-src 'none'" in policy, "unsafe" in policy) == (200, True, False)
    assert "set-cookie" not in page.headers
    assert [ui.http.get(path).status_code for path in ("/", "/?token=é", "/static/%2E%2E/server.py")] == [403, 403, 404]
    assert ui.http.get(ui.url, headers={"Host": f"example.com:{port}"}).status_code == 403
    for headers in (
        {},
        {"Authorization": "Bearer old"},
        ui.bearer | {"Host": f"example.com:{port}"},
        *(ui.bearer | {"Origin": origin} for origin in ("https://example.com", "null", "http://127.0.0.1:1")),
    ):
        assert ui.http.get("/api/entries", headers=headers).status_code == 403
        assert ui.http.post("/api/forget", json={"id": entry.id}, headers=headers).status_code == 403
    ui.get("forget", 404, id=entry.id)
    assert ui.titles() == [entry.title]


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a shell script and a signal")
def test_it_opens_a_browser_with_a_fresh_token_and_ends_quietly(vault, serve, home, monkeypatch):
    write(home / "browser", f'#!/bin/sh\necho "$1" > {home}/next; mv {home}/next {home}/opened\n')
    (home / "browser").chmod(0o755)
    monkeypatch.setenv("BROWSER", str(home / "browser"))
    ui = serve("--port", "0")
    ui.get("overview")
    assert serve().token != ui.token
    for _ in range(600):
        time.sleep(0 if (home / "opened").exists() else 0.05)
    assert read(home / "opened").strip() == ui.url
    ui.process.send_signal(signal.SIGINT)
    assert ui.process.wait(30) == 0
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use. Choose another" in run("ui", "--port", taken.getsockname()[1], status=1).stderr


def test_bad_input_is_explained_and_changes_nothing(vault, serve, project):
    vault.remember("Deploys go out on Tuesdays")
    ui, before = serve(), snapshot(project, without=())
    for values in ({"offset": "-1"}, {"offset": "9" * 30}, {"at": "someday"}, {"vault": "/elsewhere"}):
        assert ui.get("entries", 400, **values)["error"]["code"] == "usage"
    for name in ("entry", "earlier", "change"):
        assert "There is no" in ui.get(name, 404, id="[.*\0")["error"]["message"]
    for body in (b"[]", b"{", b'{"text": 3}', b'{"text": " "}', b'{"text": "\\ud800"}', b" " * 5_000_000):
        assert ui.http.post("/api/remember", content=body, headers=ui.bearer).status_code == 400
    assert ui.post("remember", 422, text="The key is ghp_" + "aB3dE6gH9j" * 3 + "kL2mN5")["error"]["code"] == "refused"
    assert ui.titles(q="\"' OR (* NEAR \0") == []
    assert snapshot(project, without=()) == before


def test_filters_narrow_both_the_list_and_a_search(vault, serve, project):
    old = vault.remember("Staging runs Postgres 15", type="fact", valid_from="2025-01-01").entry
    new = vault.remember("Staging runs Postgres 16", type="fact", valid_from="2025-06-01", supersedes=old.id).entry
    lesson = vault.remember("Vacuum Postgres after a bulk load", category="databases").entry
    write(project / "memory/pool.md", "---\nname: pool\ntitle: Pooling\n---\n\nPostgres sits behind pgbouncer.\n")
    mine = Vault.open(project, personal=True).remember("I read Postgres plans bottom up", type="user").entry
    ui = serve()
    for query in ("", "postgres"):
        for values, wanted in (
            ({}, {new.title, lesson.title, "Pooling", mine.title}),
            ({"vault": mine.vault}, {mine.title}),
            ({"type": "fact"}, {new.title}),
            ({"category": "databases"}, {lesson.title}),
            ({"category": "memory/", "vault": new.vault}, {new.title, "Pooling"}),
            ({"confidence": "unverified"}, {"Pooling"}),
            ({"status": "superseded"}, {old.title}),
            ({"status": "any", "type": "fact"}, {old.title, new.title}),
            ({"at": "2025-03-01", "type": "fact"}, {old.title}),
        ):
            assert set(ui.titles(q=query, **values)) == wanted, (query, values)
    for typed in ("pgb", "Vacu", "pooli"):
        assert len(ui.titles(q=typed)) == 1
    assert ui.get("entries", q="bulk vacu")["query"] == "bulk vacuum"
    assert ui.titles(q="pgb ") == []


def test_pages_reach_every_entry(project, serve):
    write(project / "knowledge-base/farm.md", "".join(f"## Goat {n}\n**Context:** a goat\n\n" for n in range(120)))
    Vault.init(project, model=False)
    ui = serve()
    for query, sizes in (("", (50, 50, 20)), ("goat", (50, 100, 120))):
        pages = [ui.get("entries", q=query, offset=offset) for offset in (0, 50, 100)]
        assert tuple(len(page["rows"]) for page in pages) == sizes
        assert [page["more"] for page in pages] == [True, True, False]
        assert len({row["id"] for page in pages for row in page["rows"]}) == 120


def test_versions_follow_an_entry_through_edits_hand_edits_and_a_move(vault, serve, project):
    entry = vault.remember("Retry twice", title="Retries", category="queues").entry
    vault.remember("Name each worker after its host", category="queues")
    vault.edit(entry.id, text="Retry three times")
    path = project / entry.path
    write(path, read(path).replace("three times", "four times"))
    vault.move(entry.id, category="jobs")
    path = project / "knowledge-base/jobs.md"
    write(path, read(path).replace("four times", "five times"))
    ui = serve()
    rows = ui.get("earlier", id=entry.id)["rows"]
    assert [row["change"] and row["change"]["op"] for row in rows] == [None, "move", "external", "update", "write"]
    assert [row["lines"][:2] for row in rows[:4]] == [
        ["-Retry four times", "+Retry five times"],
        ["-path: knowledge-base/queues.md", "+path: knowledge-base/jobs.md"],
        ["-Retry three times", "+Retry four times"],
        ["-Retry twice", "+Retry three times"],
    ]
    (by_hand,) = (row for row in ui.get("timeline", by="external")["rows"] if row["op"] == "external")
    (file,) = ui.get("change", id=by_hand["id"])["files"]
    assert [line for line in file["lines"] if line[0] != " "] == ["-- Retry three times", "+- Retry four times"]


def test_a_write_goes_to_the_vault_that_the_page_names(vault, serve, project, home):
    personal = Vault.open(project, personal=True).remember("I am a backend developer", type="user").entry.vault
    for root in (project, personal):
        write(f"{root}/memory/editor.md", "---\nname: editor\ntitle: Editor\n---\n\nUse Vim.\n")
    ui = serve()
    (shared,) = {row["id"] for row in ui.get("entries", q="vim")["rows"]}
    named = {"id": shared, "in": personal}
    ui.post("forget", **named, edition=ui.get("entry", **named)["entry"]["edition"])
    assert [row["vault"] for row in ui.get("entries", q="vim")["rows"]] == [str(project)]


def test_a_tried_prompt_is_what_the_hook_injects_and_leaves_no_trace(vault, serve, home, project):
    entry = vault.remember("Stripe webhooks must be verified against the raw request body.").entry
    vault.remember("Postgres needs a vacuum after each bulk load of a large request table.")
    prompt, ui = "Add a handler for the Stripe refund webhook", serve()

    def state():
        kept, caches = snapshot(home).items(), "/cache/(index|agreeing)/"
        return snapshot(project, without=()), {path: data for path, data in kept if not re.search(caches, path)}

    before, statement = state(), "From now on, always log each Stripe webhook. <private>And vacuum Postgres.</private>"
    weak = "Can you draw a bar chart of rainfall in Lisbon and Porto, with a large legend?"
    stated = ui.post("trial", prompt=statement)
    tried, again, missed = (ui.post("trial", prompt=text) for text in (prompt, prompt, weak))
    assert state() == before
    assert tried == again
    assert tried["text"] == hook(prompt) != ""
    assert [(row["id"], row["injected"]) for row in tried["weighed"]] == [(entry.id, True)]
    assert missed["text"] == hook(weak, session="s2")
    assert entry.title not in missed["text"]
    assert "only everyday words" in ui.post("trial", prompt="Fix it, please")["reason"]
    assert "No entry is close enough" in missed["reason"]
    assert {row["injected"] for row in missed["weighed"]} == {False}
    assert ui.get("trends")["recalls"][-1][1:] == [1, tried["tokens"] + missed["tokens"]]
    assert ui.get("entry", id=entry.id)["recalls"]["total"] == 1
    assert (stated["text"], stated["cue"]) == (hook(statement, session="s3"), True)
    run("config", "enabled", "false")
    assert "turned off" in ui.post("trial", prompt=prompt)["reason"]


def test_the_graph_follows_each_change(vault, serve):
    first, second = (vault.remember(text).entry.id for text in ("Retry twice", "Name each worker after its host"))
    ui = serve()
    assert (len(ui.get("graph")["nodes"]), ui.get("graph")["edges"]) == (2, [])
    vault.link(first, second, note="same queue")
    assert {"source": first, "target": second, "kind": "link", "note": "same queue"} in ui.get("graph")["edges"]


def test_a_folder_with_no_vault_has_empty_views_until_one_is_made(project, serve):
    ui = serve()
    assert (ui.get("overview")["has_vault"], ui.get("graph")["nodes"], ui.get("trends")["entries"]) == (False, [], 0)
    assert [ui.get(view)["rows"] for view in ("entries", "inbox", "timeline")] == [[], [], []]
    assert ui.post("trial", prompt="Deploy it")["reason"] == "There is nothing in memory yet."
    Vault.init(project, model=False).remember("Retry twice")
    assert (ui.get("overview")["has_vault"], ui.titles()) == (True, ["Retry twice"])


def test_growth_counts_the_entries_by_day(example, serve):
    found = serve().get("trends")
    assert (found["entries"], found["confirmed"]) == (5, 1)
    days = ("03-30", "04-02", "04-11", "04-20", "05-02")
    assert found["growth"] == [[f"2026-{day}", count] for count, day in enumerate(days, 1)]


@pytest.mark.parametrize(
    "text",
    [
        '<script>alert(1)</script> <img src="x" onerror="alert(1)">',
        "[a](javascript:alert(1)) [b](JaVaScRiPt&#58;alert(1)) <javascript:alert(1)> [c](data:text/html,x)",
        "[a](//example.com) [b](/api/forget) [c](vscode://x) [d](#/inbox) [e](missing.md)",
        '![a](https://example.com/a.png) ![b](data:image/png;base64,AA) ![c](x "\\" src=\\"y")',
        '[[<img src="x">]]',
    ],
)
def test_markup_in_an_entry_stays_inert(text):
    html = rendering.html(text, {'<img src="x">': ""}, lambda path: "")
    assert not [part for part in ("<script", "<img", 'href="', 'src="') if part in html]


def test_links_lead_to_the_web_and_to_entries():
    html = rendering.html("[a](https://example.com) [[b|B]] `[[b|B]]` [c](c%20d.md)", {"b|B": "#/b"}, "#/{}".format)
    assert 'href="https://example.com" target="_blank" rel="noopener noreferrer"' in html
    assert '<a href="#/b">B</a> <code>[[b|B]]</code> <a href="#/c d.md">c</a>' in html


def test_only_an_address_with_a_scheme_becomes_a_link():
    html = rendering.html("See https://example.com/a_b, not setup.py or `https://example.org`.", {}, lambda path: "")
    assert (html.count("<a "), 'href="https://example.com/a_b"' in html) == (1, True)


def test_every_write_is_refused_for_another_edition(vault, serve, project):
    entry = vault.remember("Retry twice", title="Retries", context="flaky jobs").entry
    asked = vault.remember("Name each worker after its host", propose=True).proposal
    ui = serve()
    seen = {"id": entry.id, "edition": ui.get("entry", id=entry.id)["entry"]["edition"]}
    proposal = {"id": asked, "edition": ui.get("inbox")["rows"][0]["edition"]}
    vault.edit(entry.id, context="timeouts")
    vault.inbox.reword(asked, title="Workers")
    before, typed = snapshot(project, without=()), {"text": "Other", "side": "private", "prompt": "Why?"}
    for name in ("edit", "supersede", "confirm", "forget", "retire", "move", "recall_for", "hold_now"):
        assert "has changed since you read it" in ui.post(name, 409, **seen, **typed)["error"]["message"]
        ui.post(name, 400, id=entry.id, **typed)
    for name in ("approve", "reject"):
        ui.post(name, 409, **proposal)
        ui.post(name, 409, **proposal, text="Other")
    assert snapshot(project, without=()) == before
    assert [each.entry.text for each in vault.inbox.waiting()] == ["Name each worker after its host"]


def test_the_edition_is_checked_again_under_the_lock(vault, project):
    entry = vault.remember("Retry twice", title="Retries").entry
    with vault.review.entry_as_seen(entry.id, vault.review.edition(*vault.review.stored([entry]))):
        Vault.open(project).edit(entry.id, text="Never retry")
        with pytest.raises(ConflictError):
            vault.forget(entry.id)
    assert vault.get(entry.id).text == "Never retry"


def test_the_graph_library_is_the_pinned_file():
    folder = ROOT / "src/memskill/web/static/vendor"
    assert hashlib.sha256((folder / "force-graph.min.js").read_bytes()).hexdigest() in read(folder / "LICENSES.txt")
