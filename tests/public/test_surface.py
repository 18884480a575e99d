"""What is public must keep working for good, so each name is listed in surface.txt.

To list what you have added:  python tests/public/test_surface.py
That only adds lines. Taking one out breaks somebody's script, and is done by hand.
"""

import inspect
from pathlib import Path

import click

import memskill
from memskill import engines, errors
from memskill.agents.mcp import memos, tools
from memskill.cli.app import app
from memskill.entry import CONFIDENCES, POOLS, TYPES
from memskill.setup.install.targets import TARGETS
from memskill.storage.settings import SETTINGS

LISTING = Path(__file__).with_name("surface.txt")

# docs/engines.md promises only these members. Those of `Engine` and `Notice` are all promised.
ENGINE_PARTS = {
    "Host": ("root", "state", "default"),
    "Index": ("generation", "every_doc", "load"),
    "Query": ("text", "limit", "allowed", "deep", "deadline"),
    "Match": ("doc", "score", "relevant"),
}
# Fields and arguments that the manual does not promise.
UNPROMISED = ("Change.caller", "Change.pulled", "Entry.body", "Entry.gives_orders", "Hit.relevant", "Hit.why")
UNPROMISED += ("Saved.message", "Index.every_doc(limit")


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


def of_function(name, function):
    for place, each in enumerate((p for p in inspect.signature(function).parameters.values() if p.name != "self"), 1):
        position = "" if each.kind == each.KEYWORD_ONLY else f", place {place}"
        yield f"{name}({each.name}{position}{'' if each.default is each.empty else ', optional'})"


def of_python():
    yield from ["python memskill.__version__"] * hasattr(memskill, "__version__")
    for module in (memskill, engines):
        for name in module.__all__:
            kind, path = getattr(module, name), f"python {module.__name__}.{name}"
            yield path
            # The fields of a class whose `__init__` sets them are known from its source alone.
            own = {*vars(kind), *inspect.get_annotations(kind)}
            own |= {each for each in ENGINE_PARTS.get(name, ()) if f"self.{each} " in inspect.getsource(kind)}
            for member in (each for each in own if each[0] != "_" and each in ENGINE_PARTS.get(name, own)):
                yield f"{path}.{member}"
                if inspect.isroutine(value := getattr(kind, member, None)):
                    yield from of_function(f"{path}.{member}", value)


def of_words():
    codes = [each.code for each in vars(errors).values() if inspect.isclass(each)]
    lists = {"error": codes, "type": TYPES, "pool": POOLS, "confidence": CONFIDENCES, "client": TARGETS}
    return (f"{name} {word}" for name, words in lists.items() for word in words)


def surface():
    python = (line for line in of_python() if not any(f".{name}" in line for name in UNPROMISED))
    return {*of_commands(), *of_settings(), *of_tools(), *python, *of_words()}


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
