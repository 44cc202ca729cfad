"""Starts the `zhtk` command, and `python -m zhtk`."""

import _signal as signal  # type: ignore[import-not-found]  # `signal` is slower, as it imports enum


def main() -> None:
    # Until the command has its own handler, Ctrl-C ends it quietly, not with a traceback from some import.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    from zhtk.commands.main import run_and_exit

    run_and_exit()


if __name__ == "__main__":
    main()
