"""Learning from the review comments of merged pull requests, against a server on loopback."""

import json
import shlex
import sys

from support import as_user, ask_as_user, read, run

from memskill import Vault

MODEL = "import sys; open(sys.argv[1], 'ab').write(sys.stdin.buffer.read()); print(sys.argv[2])"
SAID = "Money is always an integer of cents here, never a float."


def item(text, quote):
    plain = {"title": "", "type": "preference", "whose": "project", "sure": True, "always": False, "context": []}
    return plain | {
        "paths": ["billing/*"],
        "commands": [],
        "relation": "new",
        "existing": "",
        "text": text,
        "quote": quote,
    }


def test_each_proposal_links_to_its_comment_and_nothing_is_read_twice(github, tmp_path):
    def comment(number, body, kind="User", **more):
        url = f"https://example.com/acme/app/pull/7#discussion_r{number}"
        return {"url": url, "body": body, "createdAt": github.stamp(2), "author": {"__typename": kind}, **more}

    def pull(*comments):
        return {"reviews": {"nodes": [comment(0, "") | {"comments": {"nodes": comments}}]}}

    github.merged = [pull(comment(1, "Coverage fell", "Bot")), pull(comment(2, "Buy pills", isMinimized=True))]
    github.merged += [pull(comment(3, f"Thanks! {SAID}", path="billing/tax.py"))]
    entries = [item("Keep money as an integer of cents.", SAID), item("Deploy on Fridays.", "Nobody wrote this")]
    answer = json.dumps({"entries": entries, "summary": "", "unfinished": ""})
    setup = Vault.open().setup
    setup.configure("policy", "auto")
    setup.configure("reflect.command", shlex.join([sys.executable, "-c", MODEL, str(tmp_path / "sent"), answer]))

    assert "Only the user" in run("import", "--reviews", status=1).stderr
    assert "1 review comment takes 1 request" in as_user("import", "--reviews").stderr
    assert read(tmp_path / "sent").count("<reviewer>\n") == 1
    assert "On billing/tax.py: Thanks!" in read(tmp_path / "sent")
    (proposal,) = Vault.open().inbox.waiting()
    assert (proposal.entry.quote, proposal.rests_on) == ("", "")
    assert "From https://example.com/acme/app/pull/7#discussion_r3" in run("inbox").stdout
    assert Vault.open().inbox.approve(proposal.id).entry.source.endswith("#discussion_r3")
    assert ask_as_user("import", "--reviews")["reflection"]["requests"] == 0

    github.forced = 401, {}, {"message": "Bad credentials"}
    assert "the token was refused" in as_user("import", "--reviews", status=1).stderr
