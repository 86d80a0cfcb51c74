"""Runs a command, and prints its seconds and its peak memory in bytes. For Linux and macOS.

A child's peak starts at its parent's size, so the parent must be a small process like this one.
"""

import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=silence), 0)
    print(time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
    sys.exit(os.waitstatus_to_exitcode(status))
