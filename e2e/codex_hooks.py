"""Print, as JSON, the hooks that Codex's review screen would list for this folder. It runs in a sandbox."""

import json
import os
import subprocess


def main():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["codex", "app-server"], encoding="utf-8", **pipes) as server:

        def send(**message):
            print(json.dumps(message), file=server.stdin, flush=True)

        def ask(method, **params):
            send(id=method, method=method, params=params)
            return next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == method)["result"]

        ask("initialize", clientInfo={"name": "memskill-tests", "version": "1"})
        send(method="initialized")
        (listing,) = ask("hooks/list", cwds=[os.getcwd()])["data"]
    print(json.dumps(listing))


if __name__ == "__main__":
    main()
