"""The process that valgrind watches. It reads its jobs from standard input."""

import gc
import os
import pickle
import sys

from ..operations import pass_maker


def main() -> None:
    jobs = pickle.load(sys.stdin.buffer)
    gc.disable()  # when a collection falls depends on all that ran before
    for job in jobs:
        next_pass = pass_maker(job.operation, job.library, job.documents, job.spelling)
        next_pass()()  # fills caches and binds symbols
        call = next_pass()
        # Nothing else calls getppid, so callgrind can be told to start a new profile at each call.
        os.getppid()
        call()
        os.getppid()


if __name__ == "__main__":
    main()
