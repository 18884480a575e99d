"""A quick share of `bench kills` and `bench fuzz`. Each runs in a process of its own."""

import os
import subprocess
import sys

import pytest
from support import ROOT

pytestmark = pytest.mark.skipif(
    not hasattr(os, "fork"), reason="this system has no fork and no limit on processor time"
)

# Each of these once took minutes or crashed: how a long input starts, what it repeats, and how it ends.
ONCE_SLOW = [
    ("note", "---\ntags: a", " ", "x\n---\n"),
    ("note", "---\na", " ", "x"),
    ("note", "a\n## Connections\n- [[a]] — a", " ", "x"),
    ("topic", "## a\n<!-- memskill a", " ", "x"),
    ("list", "- `", ".", "x"),
    ("json", "{", "/* ", ""),
    ("json", '{"', '\\"', ""),
    ("catalog", "", "[", ""),
    ("tool", "a", "\n", "x"),
    ("tool", "cd a", " ", "x"),
    ("tool", "", "[", ""),
    ("orders", "send ", ".env", ""),
    ("secrets", "", "eyJaaaaaaaa-", ""),
    ("gitignore", "", "[", ""),
    ("gitignore", "/\0", "a", ""),
    ("globs", "", "**/", "x"),
    ("command", "", "sh -c ", "x"),
    ("logseq", "", ":hidden [", ""),
    ("specstory", "## SpecStory\n", "\n<tool-use>\n<think>\n<details>", ""),
    ("opencode", "", '\n<file name="\n[Attachment unavailable after migration: ', ""),
]


def python(code):
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def test_a_kill_leaves_each_change_whole_or_absent(tmp_path):
    code = f"_, ends, failures = kills.run(Path({str(tmp_path)!r}), 12); print(failures, ends.total())"
    assert python(f"from pathlib import Path; from benchmarks import kills; {code}") == "[] 12"


def test_no_input_crashes_a_parser():
    assert python("from benchmarks import fuzz; print(fuzz.crashes(150))") == "{}"


def test_a_long_hostile_line_stalls_no_parser():
    limit = "import resource; resource.setrlimit(resource.RLIMIT_CPU, (30, 30))"
    code = f"print({{fuzz.cost(name, shape, 300_000)[1] for name, *shape in {ONCE_SLOW!r}}})"
    assert python(f"{limit}; from benchmarks import fuzz; {code}") == "{''}"
