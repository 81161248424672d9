"""Train with a hook of your own, and judge by the unshaped score. The argument is the steps."""

import sys
import tempfile

import numpy as np

from cardenvs.training import train


def pay_for_threes(move):
    """A point, at once, for each 3 captured. This can change the best policy."""
    caught = np.bitwise_count(move.after["threes"] & ~move.before["threes"])
    return caught[:, : move.game.players]


steps = int(sys.argv[1]) if len(sys.argv) > 1 else 2_000_000
for name, shaping in ("plain", None), ("shaped", [pay_for_threes]):
    with tempfile.TemporaryDirectory() as folder:
        curve = train("369", folder, steps=steps, shaping=shaping, opponents="random").curve
    last = curve[curve.opponent == "random"].iloc[-1]
    print(f"{name}: {last.points:.2f} points a deal ({last.points_low:.2f}-{last.points_high:.2f})")
