"""Stands in for launchctl, systemctl and crontab, by the name that it is called with.

Its state is in `~/scheduler`. A file `fail-WORD` there makes it refuse the calls that have that word.
"""

import os
import sys

STATE = os.path.expanduser("~/scheduler")


def state(name):
    return os.path.join(STATE, name)


def copy(source, target):
    with open(source, "rb") as given, open(target, "wb") as kept:
        kept.write(given.read())


def crontab(option):
    if option == "-":
        copy(0, state("table"))
    elif os.path.exists(state("table")):
        copy(state("table"), 1)
    else:
        sys.exit("no crontab for user")


def launchctl(verb, target, path=None):
    assert target.split("/")[:2] == ["gui", str(os.getuid())]
    loaded = state(os.path.basename(path or f"{target}.plist"))
    if os.path.exists(loaded) == (verb == "bootstrap"):
        sys.exit("Bootstrap failed: 5: Input/output error" if path else "Could not find service")
    if verb == "bootstrap":
        copy(path, loaded)
    elif verb == "bootout":
        os.remove(loaded)


def systemctl(level, verb, *rest):
    assert level == "--user"
    units = os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "systemd/user")
    unit = rest[-1] if rest else ""
    link = os.path.join(units, "timers.target.wants", unit)
    if verb == "enable":
        assert rest[0] == "--now"
        copy(os.path.join(units, unit), state(unit))
        os.makedirs(os.path.dirname(link), exist_ok=True)
        if not os.path.islink(link):
            os.symlink(os.path.join(units, unit), link)
    elif verb == "stop":
        os.remove(state(unit))
    elif verb in ("is-enabled", "is-active"):
        sys.exit(not os.path.exists(link if verb == "is-enabled" else state(unit)))
    else:
        assert verb in ("show-environment", "daemon-reload")


name, *arguments = sys.argv
os.makedirs(STATE, exist_ok=True)
with open(state("calls"), "a", encoding="utf-8") as calls:
    print(os.path.basename(name), *arguments, file=calls)
if any(os.path.exists(state(f"fail-{word}")) for word in arguments):
    sys.exit("Operation not permitted")
{"crontab": crontab, "launchctl": launchctl, "systemctl": systemctl}[os.path.basename(name)](*arguments)
