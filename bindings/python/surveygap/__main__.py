"""The `surveygap` command."""

import signal
import sys

from . import _native


def main() -> int:
    # The command handles Ctrl-C itself, where Python's handler would wait for it to end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
