"""The process that valgrind watches. It reads its jobs from standard input."""

import gc
import os
import pickle
import sys

from ..operations import one_pass


def main() -> None:
    jobs = pickle.load(sys.stdin.buffer)
    gc.disable()  # when a collection falls depends on all that ran before
    for job in jobs:
        call = one_pass(*job)
        call()  # fills caches and binds symbols
        # Nothing else calls getppid, so callgrind can be told to start a new profile at each call.
        os.getppid()
        call()
        os.getppid()


if __name__ == "__main__":
    main()
