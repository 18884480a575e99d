import random
import shutil
import subprocess

from support import unavailable

from memskill.setup.edits import diff_hunks


def test_patch_applies_the_hunks_where_lines_repeat(tmp_path):
    if not shutil.which("patch"):
        unavailable("patch is not installed")
    pick, path = random.Random(1), tmp_path / "file"
    for _ in range(150):
        old = pick.choices(["a\n", "b\n", "c\n"], k=pick.randint(0, 7))
        new = old.copy()
        for _ in range(2):
            at = pick.randint(0, len(new))
            new[at : at + pick.randint(0, 2)] = pick.choices(["a\n", "b\n", "c\n"], k=pick.randint(0, 2))
        before, after = "".join(old).encode(), "".join(new).encode()
        path.write_bytes(before)
        done = subprocess.run(
            ["patch", "-F0", path], input=diff_hunks(before, after).encode(), capture_output=True, check=True
        )
        assert (path.read_bytes(), b"offset" in done.stdout) == (after, False)
