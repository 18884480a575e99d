"""What the manual and the tools' schemas show must keep working, so surface.txt lists each name.

To list what you have added:  python tests/public/test_surface.py
That only adds lines. Taking one out breaks somebody's script, and is done by hand.
"""

import inspect
import re
from pathlib import Path

import click

import memskill
from memskill import engines, errors
from memskill.adapters.targets import TARGETS
from memskill.agents.mcp import memos, tools
from memskill.cli.app import app
from memskill.entry import CONFIDENCES, POOLS, TYPES
from memskill.storage.settings import SETTINGS

LISTING = Path(__file__).with_name("surface.txt")
DOCS = Path(__file__).parents[2] / "docs"

# The page that shows each module's names, beside the stored fields in formats.md. Any other name is private.
PAGES = {memskill: "api.md", engines: "engines.md"}


def shown(page, name):
    """The words in code that follow a class's name in its row or paragraph; for `Vault`, in the table of calls."""
    text = (DOCS / page).read_text(encoding="utf-8")
    rows = re.findall(rf"^\| `{name}` \|(.*)", text, re.MULTILINE)
    if name in ("Vault", "Engine"):
        rows = re.findall(r"^\| (`[^|]*\([^|]*)\|", text, re.MULTILINE)
    if name == "Entry":
        fields = (DOCS / "formats.md").read_text(encoding="utf-8").partition("## Fields")[2].partition("\n## ")[0]
        rows += re.findall(r"^\| ([^|]*)\|", fields, re.MULTILINE)
    if name in ("MemskillError", "EngineError", "Notice"):
        rows = ["`code`, `message`"]
    return {word for row in rows for code in re.findall(r"`([^`]*)`", row) for word in re.findall(r"\w+", code)}


def of_commands():
    root = click.Context(app)
    named = {f"memskill {name}": app.get_command(root, name) for name in app.list_commands(root)}
    for name, command in {"memskill": app, **named}.items():
        yield name
        arguments = [each for each in command.params if isinstance(each, click.Argument)]
        for each in command.params:
            if each in arguments:
                words = [f"{name} argument {arguments.index(each) + 1}"]
            else:
                words = [f"{name} {word}{'' if each.is_flag else ' VALUE'}" for word in each.opts + each.secondary_opts]
            yield from words
            yield from (f"{words[0]} = {choice}" for choice in getattr(each.type, "choices", ()))
            yield from [f"{words[0]} repeats"] * (each.multiple or each.nargs == -1)
            yield from [f"{words[0]} is optional"] * (each in arguments and not each.required)


def of_settings():
    for name, setting in SETTINGS.items():
        yield f"setting {name}: {type(setting.default).__name__}"
        yield from (f"setting {name} = {choice}" for choice in setting.choices)


def of_tools():
    for tool in (*tools.TOOLS, *memos.TOOLS):
        yield f"tool {tool.name}"
        for name, schema in tool.parameters.items():
            yield f"tool {tool.name} {name}: {schema.get('type')}{'' if name in tool.required else ', optional'}"
            yield from (f"tool {tool.name} {name} = {choice}" for choice in schema.get("enum", ()))


def of_function(name, function, arguments):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for place, each in enumerate(parameters, 1):
        if each.name in arguments:
            position = "" if each.kind == each.KEYWORD_ONLY else f", place {place}"
            yield f"{name}({each.name}{position}{'' if each.default is each.empty else ', optional'})"


def of_python():
    if hasattr(memskill, "__version__"):
        yield "python memskill.__version__"
    for module, page in PAGES.items():
        text = (DOCS / page).read_text(encoding="utf-8")
        for name in module.__all__:
            kind, path = getattr(module, name), f"python {module.__name__}.{name}"
            yield path
            for member in shown(page, name):
                value = getattr(kind, member, None)
                if inspect.isroutine(value):
                    call = re.search(rf"\| [^|]*`(?:Vault\.)?{member}\(([^`]*)\)`", text) or re.search(
                        rf"`{member}\(([^`]*)\)`", text
                    )
                    if call:
                        yield f"{path}.{member}"
                        yield from of_function(f"{path}.{member}", value, re.findall(r"\w+", call[1]))
                # The fields of a class whose `__init__` sets them are known from its source alone.
                elif member in {*vars(kind), *inspect.get_annotations(kind)} or (
                    module is engines and f"self.{member} " in inspect.getsource(kind)
                ):
                    yield f"{path}.{member}"


def of_words():
    codes = [each.code for each in vars(errors).values() if inspect.isclass(each)]
    lists = {"error": codes, "type": TYPES, "pool": POOLS, "confidence": CONFIDENCES, "client": TARGETS}
    return (f"{name} {word}" for name, words in lists.items() for word in words)


def surface():
    return {*of_commands(), *of_settings(), *of_tools(), *of_python(), *of_words()}


def listed():
    return set(LISTING.read_text(encoding="utf-8").splitlines())


def test_nothing_public_was_removed_or_renamed():
    gone = "\n".join(sorted(listed() - surface()))
    assert not gone, f"People rely on these. Keep each working, beside its new name if it has one:\n{gone}"


def test_all_that_is_public_is_listed():
    new = "\n".join(sorted(surface() - listed()))
    assert not new, f"To promise these for good, run `python tests/public/test_surface.py`:\n{new}"


if __name__ == "__main__":
    LISTING.write_text("\n".join(sorted(listed() | surface())) + "\n", encoding="utf-8", newline="\n")
