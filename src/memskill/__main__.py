"""The `memskill` command. A hook leaves here before the command-line library is imported."""

import gc
import os
import sys


def main() -> int:
    # Modules are never garbage, and searching them for it, on import and on exit, is a sixth of a short command.
    gc.disable()
    # Otherwise numpy's idle threads spin on every core for a while, after its import and after each product.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    if sys.platform == "win32":
        # Windows looks for a program in the current folder first, where a clone could have put a `git.exe`.
        os.environ["NoDefaultCurrentDirectoryInExePath"] = "1"  # noqa: SIM112
    if sys.argv[1:2] == ["hook"] and not {"--help", "-h"}.intersection(sys.argv):
        try:
            from memskill.agents import hook

            hook.main(sys.argv[2:])
        except BaseException:  # noqa: BLE001 - any other exit code can make a client discard the user's prompt
            return 0
        return 0
    from memskill.cli.app import run

    gc.freeze()
    gc.enable()
    status = run(sys.argv[1:])
    gc.freeze()
    return status


if __name__ == "__main__":
    sys.exit(main())
