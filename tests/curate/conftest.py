import json
from datetime import date, timedelta

import pytest
from support import write

from memskill.cli import app


@pytest.fixture
def cli(capsys):
    """Run a command in this process, as an agent, and return its JSON."""

    def call(*arguments, status=0):
        capsys.readouterr()
        returned = app.run(["--json", *map(str, arguments)])
        output = capsys.readouterr()
        assert returned == status, output
        return json.loads(output.out)

    return call


@pytest.fixture
def lessons(project):
    """Write a topic file by hand. A row is a title, a text, and perhaps its age in days and its comment."""

    def block(title, text, age=0, comment=""):
        lines = [
            f"## {title}",
            comment and f"<!-- memskill {comment} -->",
            f"**Date:** {date.today() - timedelta(age)}",
        ]
        return "\n".join([*filter(None, lines), "**Best Practice:**", f"- {text}", ""])

    return lambda *rows, name="ops": write(
        project / f"knowledge-base/{name}.md", "\n".join(block(*row) for row in rows)
    )
