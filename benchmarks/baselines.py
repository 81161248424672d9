"""The strength of the baselines: `python benchmarks/baselines.py`. It takes some minutes."""

from timing import show

from cardenvs.arena import run_arena

DEALS = 24_000
MONTECARLO = "montecarlo:worlds=100"


def three_six_nine(players):
    def points(agent, field=None):
        blocks = DEALS // players
        result = run_arena(
            "369", [agent], field=field, blocks=blocks, players=players, max_deals=1, jobs=2
        )
        row = result.standings.iloc[0]
        return f"{row.points:.2f} ± {row.points_high - row.points:.2f}"

    against_random = points("heuristic", "random"), points(MONTECARLO, "random")
    return str(players), points("random"), *against_random, points(MONTECARLO)


def sixty_six(rules):
    def wins(agent, opponent):
        row = run_arena(
            "66", [agent], field=opponent, blocks=2000, rules=rules, jobs=2
        ).standings.iloc[0]
        return f"{row.wins:.1%} ({100 * row.wins_low:.1f}-{100 * row.wins_high:.1f})"

    careful = "random:close=false"
    return (
        rules,
        wins("heuristic", careful),
        wins(MONTECARLO, careful),
        wins("heuristic", MONTECARLO),
    )


if __name__ == "__main__":
    columns = [
        "Players",
        "All random",
        "heuristic v random",
        "montecarlo v random",
        "All montecarlo",
    ]
    show(columns, map(three_six_nine, [3, 4, 5]))
    columns = ["Rules", "heuristic v random", "montecarlo v random", "heuristic v montecarlo"]
    show(columns, map(sixty_six, ["standard", "santase"]))
