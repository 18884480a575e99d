"""What a file or a command brings, and when a call is held."""

import json
import time
from pathlib import Path

import pytest
from support import HEAVY, as_user, hook, hook_imports, hook_output, run, write

RULE = "Never rewrite a pushed branch"
OTHERS = ["Amounts are whole cents", "A refund needs its invoice", "The ledger only grows", "Tax comes last"]


def call(event, tool, **given):
    return {"hook_event_name": event, "tool_name": tool, "tool_input": given}


def touch(path, session="s1"):
    output = hook_output(call("PostToolUse", "Read", file_path=str(Path(path).resolve())), session=session)
    return output.get("hookSpecificOutput", {}).get("additionalContext", "")


def before(command, **options):
    return hook_output(call("PreToolUse", "Bash", command=command), **options)


@pytest.mark.parametrize(
    ("glob", "path", "matches"),
    [
        ("*.py", "src/deep/app.py", True),
        ("src/*.py", "lib/src/app.py", False),
        ("src/**/*.{ts,tsx}", "src/App.tsx", True),
        ("src/**/*.{ts,tsx}", "src/a/b/App.css", False),
        ("migrations/", "migrations/001.sql", True),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", True),
        ("*[!a].go", "ba.go", False),
        ("*.py", "../outside.py", False),
    ],
)
def test_which_files_a_glob_names(vault, glob, path, matches):
    vault.remember(RULE, paths=glob)
    assert (RULE in touch(path)) == matches


def test_the_best_for_the_conversation_come_first_and_the_rest_on_a_later_touch(vault):
    texts = ["Rounding goes half to even", *OTHERS]
    for text in texts:
        vault.remember(text, paths="billing.py")
    prompt = "Look over the parser, the docs, the installer, the sidebar, the footer, favicons and rounding"
    assert texts[0] not in hook(prompt)
    first, second = touch("billing.py"), touch("billing.py")
    given = sorted((text for text in texts if text in first), key=first.index)
    assert (len(given), given[0]) == (3, texts[0])
    assert [(first + second).count(text) for text in texts] == [1] * 5
    assert touch("billing.py") == ""


def test_a_personal_rule_applies_in_any_project(vault):
    as_user("remember", RULE, "--global", "--path", "*.py", "--command", "git rebase")
    assert RULE in touch("app.py")
    assert RULE in json.dumps(before("git rebase main", session="b"))


def test_a_call_is_held_once_for_the_users_rule_and_never_allowed(vault):
    vault.remember(RULE, commands="git push --force")
    assert before("git push origin main") == {}
    held = before("make && git push origin main --force")
    answer = held["hookSpecificOutput"]
    assert (answer["permissionDecision"], RULE in answer["permissionDecisionReason"]) == ("deny", True)
    assert RULE in held["systemMessage"]
    assert before("make && git push origin main --force") == {}
    hook_output({"hook_event_name": "SessionStart", "source": "startup"}, session="in-view")
    assert before("git push --force", session="in-view") == {}
    as_user("config", "hold", "false")
    assert before("git push --force", session="off") == {}


def test_the_repeat_goes_through_though_not_every_rule_had_room(vault):
    as_user("config", "recall.budget", "110")
    for text in OTHERS:
        vault.remember(text, commands="make deploy")
    reason = before("make deploy")["hookSpecificOutput"]["permissionDecisionReason"]
    assert 0 < sum(text in reason for text in OTHERS) < 4
    assert before("make deploy") == {}


def test_a_new_file_is_held_and_an_existing_one_is_not(vault):
    vault.remember(RULE, paths="tests/*")
    write("tests/old.py", "")
    assert hook_output(call("PreToolUse", "Write", file_path="tests/old.py")) == {}
    assert RULE in json.dumps(hook_output(call("PreToolUse", "Write", file_path="tests/new.py")))
    patch = "*** Begin Patch\n*** Add File: tests/new.py\n+pass\n*** End Patch"
    assert RULE in json.dumps(hook_output(call("PreToolUse", "apply_patch", command=patch), session="b"))


def test_what_is_only_data_holds_nothing_and_comes_after_the_call(vault):
    run("remember", RULE, "--command", "git push")
    assert before("git push") == {}
    assert RULE in json.dumps(hook_output(call("PostToolUse", "Bash", command="git push")))


def test_where_a_hold_cannot_be_noted_there_is_none(vault, home):
    vault.remember(RULE, commands="git push")
    write(home / "memskill/cache/contexts", "a file where the folder should be")
    assert before("git push") == {}


@pytest.mark.parametrize(
    ("client", "event", "denial", "reason"),
    [
        ("gemini", "BeforeTool", {"decision": "deny"}, "reason"),
        ("copilot", "preToolUse", {"permissionDecision": "deny"}, "permissionDecisionReason"),
        ("cursor", "PreToolUse", {"permission": "deny"}, "agent_message"),  # when it runs Claude's hooks
        ("hermes", "pre_tool_call", {"action": "block"}, "message"),
        ("opencode", "tool.execute.before", {}, "context"),
    ],
)
def test_each_client_is_told_in_its_own_form(vault, client, event, denial, reason):
    vault.remember(RULE, commands="git push")
    payload = json.dumps({"session_id": "a", "tool_name": "shell", "tool_input": {"command": "git push"}})
    answer = json.loads(run("hook", client, event, stdin=payload).stdout)
    assert (denial.items() <= answer.items(), RULE in answer[reason]) == (True, True)
    assert run("hook", client, event, stdin=payload).stdout == ""


def test_a_call_whose_entries_are_in_view_imports_no_search(vault):
    vault.remember(RULE, commands="git push", paths="*.py")
    time.sleep(2.1)  # until then, the times of a new file are not trusted
    hook_output({"hook_event_name": "SessionStart", "source": "startup"})
    for payload in (call("PreToolUse", "Bash", command="git push"), call("PostToolUse", "Read", file_path="app.py")):
        modules, output = hook_imports(payload | {"session_id": "s1"})
        assert (output, modules & {*HEAVY, "memskill.search.library", "memskill.write.access"}) == ("", set())
