"""The gpusort command, as pip installs it: becomes the program that is in this package."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).resolve().parent / "bin" / "gpusort", ["gpusort", *sys.argv[1:]])


if __name__ == "__main__":
    main()
