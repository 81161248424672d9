"""How often a deal of 3-6-9 ends on a penalty count, over thousands of tables at once."""

import numpy as np

import cardenvs

for spec in "random", "heuristic":
    batch = cardenvs.make_batch("369", num_envs=4096, seed=0)
    bot = cardenvs.make_agent(spec, batch.game, seed=0)
    batch.reset()
    points = []
    while len(points) < 3:
        step = batch.step(bot.act(batch.view()))
        if step.deal_done.any():
            points.append(step.rewards[step.deal_done])
    print(
        f"{spec}: {np.mean(points):.1f} points a deal, {np.mean(np.less(points, 0)):.0%} penalised"
    )
