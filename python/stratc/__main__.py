"""The `stratc` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Run the command line, and give its exit status."""
    # Python's own handler would hold Ctrl-C back until the command returned.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["stratc", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
