"""What people install is the wheel, not the checkout."""

import subprocess
import sys
import zipfile

from support import ROOT, git


def test_the_wheel_has_every_file_and_runs_from_them(tmp_path, project):
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path / "dist"]
    subprocess.run(command, cwd=ROOT, capture_output=True, check=True)
    (wheel,) = (tmp_path / "dist").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        packed = set(archive.namelist())
        archive.extractall(tmp_path / "site")
    source = ROOT / "src"
    wanted = {
        path.relative_to(source).as_posix()
        for path in (source / "memskill").rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {name for name in packed if ".dist-info/" not in name} == wanted
    plugin = ("skills/mem-skill/SKILL.md", "hooks/hooks.json", ".claude-plugin/plugin.json", ".mcp.json")
    others = ("setup/opencode.js", "web/static/index.html", "web/static/vendor/LICENSES.txt", "py.typed")
    assert {f"memskill/{name}" for name in (*(f"agents/plugin/{each}" for each in plugin), *others)} <= packed

    git(project, "init", "-q")
    code = (
        "import sys; sys.path.insert(0, site := sys.argv.pop(1)); import memskill.__main__ as program;"
        "assert program.__file__.startswith(site); sys.exit(program.main())"
    )
    words = ["init", "--shared", "--no-model", "--client", "opencode"]
    subprocess.run([sys.executable, "-c", code, tmp_path / "site", *words], capture_output=True, check=True)
    assert (project / ".agents/skills/mem-skill/SKILL.md").is_file()
    assert (project / ".opencode/plugins/memskill.js").is_file()
