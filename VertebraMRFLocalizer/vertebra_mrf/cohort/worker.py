"""A local worker process: a line of JSON in for each job, a line out for its record. It ends when its input does."""

import os
import sys

from vertebra_mrf.cohort.local import REPLY
from vertebra_mrf.cohort.records import Job
from vertebra_mrf.cohort.work import process


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # ITK prints to standard output
    print(REPLY, file=replies, flush=True)
    for line in sys.stdin:
        print(REPLY, process(Job.from_json(line)).to_json(), file=replies, flush=True)


if __name__ == "__main__":
    main()
