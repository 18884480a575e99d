"""Asking the user's own model once: through the client that had the conversation, or through any other program.

`presets.py` has each client's command. A hook imports this module to learn whether a conversation can be served, so
the rest is imported late.
"""

from __future__ import annotations

import json
import os
import sys

from memskill import ids
from memskill.entry import Value
from memskill.errors import ReflectionError
from memskill.storage import files, user_folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from memskill.storage.settings import Settings

OWN_CLIENT = "client"
# For each client that has a preset, the variables that choose its provider.
PROVIDERS = {
    "claude": (
        *("ANTHROPIC_BASE_URL", "CLAUDE_CONFIG_DIR"),
        *("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"),
    ),
    "codex": ("OPENAI_BASE_URL", "CODEX_HOME"),
    "gemini": ("GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "GOOGLE_GENAI_USE_VERTEXAI", "GEMINI_CLI_HOME"),
}
ADVICE = f"To name a program, set reflect.command to {', '.join(PROVIDERS)} or a command."
NO_CLIENT = f"No client with a preset has been used in this project. {ADVICE}"
# These say who is asking, or that a client is running inside another conversation.
_NOT_INHERITED = (
    *("MEMSKILL_ACTOR", "MEMSKILL_SESSION", "CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ID"),
    *("CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE", "CODEX_THREAD_ID", "GEMINI_SESSION_ID", "GEMINI_PROJECT_DIR"),
)
_MOST_PRINTED = 2_000_000
_MOST_ERROR = 300


class Printed(Value):
    program: str
    status: int
    output: str
    errors: str

    def checked(self, complaint: str = "") -> str:
        """The output, unless the program failed. By default its last line says why."""
        from memskill.text import encoding, secrets

        if not (self.status or complaint):
            return self.output
        lines = secrets.mask(encoding.printable(complaint or self.errors.strip() or self.output)).strip().splitlines()
        why = " ".join(lines[-1].split())[:_MOST_ERROR].rstrip(".") if lines else "it printed nothing"
        raise ReflectionError(f"`{self.program}` failed with status {self.status}: {why}.")


def provider(client: str) -> str:
    """A mark of where this client would send a request, if it were started from this process."""
    return ids.checksum(json.dumps([os.environ.get(name, "") for name in PROVIDERS.get(client, ())]))


def serves(command: str, client: str) -> bool:
    return command != OWN_CLIENT or client in PROVIDERS


def reachable(command: str, marked: Mapping[str, str]) -> list[str]:
    """Of conversations with the marks of their providers, those that this process would send to that same provider."""
    return [name for name, mark in marked.items() if command != OWN_CLIENT or mark == provider(name.partition("-")[0])]


def ask(settings: Settings, client: str, request: str, schema: Mapping[str, Any]) -> str:
    """What the model answered."""
    command = settings.get("reflect.command")
    preset = client if command == OWN_CLIENT else command
    # Always the same one, since a client keeps a record of each folder that it has run in.
    folder = os.path.join(user_folders.cache(), "reflection", preset if preset in PROVIDERS else "command")

    def run(words: Sequence[str], variables: Mapping[str, str], text: str) -> Printed:
        return _run(words, variables, folder, text, settings.get("reflect.timeout"))

    try:
        files.private_folder(folder)
        if preset not in PROVIDERS:
            return run(_words(command), {}, request).checked()
        from memskill.adapters import presets

        return presets.PRESETS[preset](run, folder, settings.get(f"reflect.model.{preset}"), request, schema)
    except OSError as error:
        raise files.unwritable_state(error) from error


def _words(command: str) -> list[str]:
    """It is not given to a shell. On Windows a backslash is part of a path."""
    import shlex

    try:
        return shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise ReflectionError(f"reflect.command cannot be read as a command: {error}.") from None


def _run(words: Sequence[str], variables: Mapping[str, str], folder: str, request: str, seconds: int) -> Printed:
    import shutil
    import subprocess
    import tempfile

    from memskill.text import encoding

    program = shutil.which(os.path.expanduser(words[0])) if words else None
    if program is None:
        raise ReflectionError(
            f"Reflection cannot run `{' '.join(words[:1])}`, as there is no such program on the PATH."
        )
    inherited = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
    # Files and not pipes, which a child that outlives the program would hold open.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as printed, tempfile.TemporaryFile() as errors:
        given.write(request.encode("utf-8", "replace"))
        given.seek(0)
        try:
            process = subprocess.Popen(
                [os.path.abspath(program), *words[1:]],
                cwd=folder,
                env=inherited | dict(variables) | {"MEMSKILL_DISABLE": "1"},
                stdin=given,
                stdout=printed,
                stderr=errors,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise ReflectionError(f"Reflection cannot run {program}: {error.strerror}.") from None
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            raise ReflectionError(
                f"`{words[0]}` gave no answer in {seconds} seconds. The setting is reflect.timeout."
            ) from None
        finally:
            if process.poll() is None:
                _kill(process.pid)
                process.wait()
        printed.seek(0)
        errors.seek(0)
        # On Windows, a program prints in its code page or in UTF-16.
        decoded = (encoding.decode(each.read(_MOST_PRINTED))[0] for each in (printed, errors))
        answer, complaint = (text.encode(errors="replace").decode() for text in decoded)
    return Printed(program=words[0], status=status, output=answer, errors=complaint)


def _kill(pid: int) -> None:
    """With all that it started, since a client's command is often only a launcher."""
    if sys.platform == "win32":
        import subprocess

        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)
    else:
        import signal

        os.killpg(pid, signal.SIGKILL)
