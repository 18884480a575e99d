"""Settings that cannot be read never fall back to keeping or sharing more."""

import os

import pytest
from support import ask, holding, hook, hook_output, run, write

from memskill.storage import places


@pytest.mark.parametrize("level", ["user", "vault"])
@pytest.mark.parametrize(
    "text",
    [
        '{\n  "capture": false,\n}\n',
        '{"capture": false} // off',
        '{"capture": "nope"}',
        '{"captrue": false}',
        '{"capture.days": "a week"}',
        '["capture", false]',
    ],
)
def test_nothing_is_captured_and_the_user_is_told(repo, home, level, text):
    run("init", "--private", "--no-model", "--client", "none")
    write(home / "memskill/config/settings.json" if level == "user" else places.find(".").settings_file, text)
    told = hook_output({"prompt": "hello xylophone"})["systemMessage"]
    assert (".json:" in told, holding(["xylophone"], home / "memskill/data")) == (True, [])


def test_a_vaults_broken_file_does_not_let_the_wider_settings_through(repo, home):
    run("init", "--private", "--no-model", "--client", "none")
    write(home / "memskill/config/settings.json", '{"policy": "auto", "sync.auto": true, "sync.remote": "/srv/git"}')
    write(places.find(".").settings_file, '{"policy": "ask", "sync.auto": false,}')
    settings = ask("config")["settings"]
    assert (settings["policy"], settings["sync.auto"], settings["sync.remote"]) == ("ask", False, "")


def test_conversations_are_not_deleted_by_a_limit_that_the_user_did_not_choose(vault, home, monkeypatch):
    from memskill.conversation import sweep
    from memskill.write.access import Access

    hook("hello xylophone")
    write(home / "memskill/config/settings.json", '{"capture.days": 3650,}')
    now = os.path.getmtime(vault.path)
    monkeypatch.setattr("time.time", lambda: now + 200 * 86400)
    sweep.run(Access.around(places.find("."), by="user", folder="."))
    assert holding(["xylophone"], home / "memskill/data")
