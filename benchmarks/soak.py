"""Single-spectrum calls on one `Classifier` from several threads, as an acquisition program makes them.

    python benchmarks/soak.py MODEL.onnx ROWS.npy CALLS

It has a process to itself, because memory that training has freed would hide a leak.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

from ramankit.infer import Classifier

THREADS = 4
ROUNDS = 10


def soak(model, rows, calls):
    classifier = Classifier(model, "cpu", threads=1)
    expected = [classifier.predict(row)[0] for row in rows]

    def changed_answers(seed):
        turns = np.random.default_rng(seed).integers(len(rows), size=calls // (ROUNDS * THREADS))
        return sum(classifier.predict(rows[turn])[0] != expected[turn] for turn in turns)

    changed, resident, objects = 0, [], []
    with ThreadPoolExecutor(THREADS) as pool:
        for seeds in np.arange(ROUNDS * THREADS).reshape(ROUNDS, THREADS):
            changed += sum(pool.map(changed_answers, seeds))
            resident.append(psutil.Process().memory_info().rss / 1e6)
            objects.append(sys.getallocatedblocks())
    return {
        "statuses": sorted({answer.status for answer in expected}),
        "changed_answers": changed,
        "resident_mb": resident[0],
        "growth_mb": resident[-1] - resident[0],  # The first round fills caches and each thread's arena.
        "growth_objects": objects[-1] - objects[0],
    }


if __name__ == "__main__":
    print(json.dumps(soak(sys.argv[1], np.load(sys.argv[2]), int(sys.argv[3]))))
