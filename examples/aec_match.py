"""One deal of 66 between two bots through the PettingZoo interface, shown move by move."""

import cardenvs

env = cardenvs.make("66", max_deals=1, render_mode="human")
bots = {
    "player_0": cardenvs.make_agent("heuristic", env.game),
    "player_1": cardenvs.make_agent("montecarlo", env.game, seed=0),
}
env.reset(seed=0)
for player in env.agent_iter():
    observation, reward, terminated, truncated, info = env.last()
    if terminated or truncated:
        print(f"{player} is paid {reward:+g}")
        env.step(None)
    else:
        action = bots[player].act(env.view())
        print(f"{player}: {env.action_names[action]}")
        env.step(action)
