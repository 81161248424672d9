"""Seconds to solve every action of a first lead of 66: `python benchmarks/solver.py [RULES...]`."""

import sys
import time

import cardenvs

DEALS = 40

for rules in sys.argv[1:] or ["standard", "santase", "schnapsen"]:
    batch = cardenvs.make_batch("66", DEALS + 1, seed=2027, rules=rules)
    batch.reset()
    cardenvs.solve(batch.worlds()[0])  # It loads the kernel.
    start = time.process_time()
    cardenvs.solve(batch.worlds()[1:])
    print(f"{rules}: {(time.process_time() - start) / DEALS:.4f} s")
