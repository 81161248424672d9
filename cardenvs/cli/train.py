"""`cardenvs train`."""

from __future__ import annotations  # Some annotations name what only type checkers import.

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cardenvs.cli import common
from cardenvs.core.files import users_path
from cardenvs.core.text import printable
from cardenvs.games import make_game

if TYPE_CHECKING:
    from cardenvs.training.run import Progress


@common.with_game_options
def train(
    game: common.GameName,
    out: Annotated[
        Path | None,
        typer.Option(help="The run's folder. Default: runs/GAME-METHOD-seedSEED.", metavar="DIR"),
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(help="The budget. Default: 10. Raise it to extend a run.")
    ] = None,
    steps: Annotated[int | None, typer.Option(help="A budget that is reproducible.")] = None,
    seed: common.Seed = 0,
    method: Annotated[
        str, typer.Option(help="ppo; lookahead, for the strongest player; or clone, to imitate.")
    ] = "ppo",
    init: Annotated[
        str | None, typer.Option(help="Start from net, a model, a checkpoint or a run's folder.")
    ] = None,
    reward: Annotated[
        str | None,
        typer.Option(
            help="ppo: score (default), margin, win. Others: match (default), score, margin."
        ),
    ] = None,
    shaping: Annotated[
        list[str] | None, typer.Option(help="Such as points, danger or hooks.py:mine. Repeatable.")
    ] = None,
    opponents: Annotated[
        list[str] | None,
        typer.Option(help="An agent to train against. Repeat it for a pool. Default: self."),
    ] = None,
    schedule: Annotated[
        list[str] | None,
        typer.Option(help="Later opponents, such as 0.5=net from half way. Repeatable."),
    ] = None,
    self_play: Annotated[
        float, typer.Option(help="The share of other seats for past snapshots, from 0 to 1.")
    ] = 0.0,
    policy: Annotated[
        str | None, typer.Option(help="Your own SB3 policy, as file.py:Name, or MlpPolicy.")
    ] = None,
    history: Annotated[
        bool, typer.Option("--history", help="Give your policy the seat's history of the deal too.")
    ] = False,
    teacher: Annotated[
        str | None, typer.Option(help="The agent to clone, or its name in the records.")
    ] = None,
    records: Annotated[
        list[Path] | None, typer.Option(help="Game records to clone. Repeatable.", metavar="FILE")
    ] = None,
    judges: Annotated[
        list[str] | None, typer.Option(help="An agent to measure the curve against. Repeatable.")
    ] = None,
    rungs: Annotated[
        list[str] | None, typer.Option(help="An agent to draw on the curve. Repeatable.")
    ] = None,
    evaluation_matches: Annotated[
        int, typer.Option(help="For each point of the curve, against each judge.")
    ] = 200,
    tuning: Annotated[str, typer.Option(help="Such as width=256,ent_coef=0.05.")] = "",
    device: Annotated[
        str, typer.Option(help="auto is the processor, or with --policy a GPU that works.")
    ] = "auto",
    starts: common.Starts = None,
    **game_options: Any,
) -> None:
    """Train an agent. Repeat the command to go on with a run that was stopped."""
    from cardenvs import training
    from cardenvs.core.specs import parse_spec

    chosen = make_game(game, **game_options)
    out = users_path(out) if out else Path("runs", f"{chosen.name}-{method}-seed{seed}")
    shown = 0

    with common.resumable(out), common.progress_bar("%") as bar:

        def report(progress: Progress) -> None:
            nonlocal shown
            bar(int(100 * progress.share_done), 100)
            if rows := progress.curve[shown:]:
                results = (_judged(row) for row in rows if row["steps"] == rows[-1]["steps"])
                print(f"{rows[-1]['steps']:11,} steps | {' | '.join(results)}", flush=True)
                shown = len(progress.curve)

        result = training.train(
            chosen,
            out,
            minutes=minutes,
            steps=steps,
            seed=seed,
            starts=starts,
            method=method,
            reward=reward,
            shaping=shaping,
            opponents=_pool(opponents) if opponents else None,
            schedule=_schedule(schedule or []) or None,
            self_play=self_play,
            init=init,
            policy=policy,
            history=history,
            teacher=teacher,
            records=records or None,
            judges=judges or None,
            rungs=rungs or None,
            evaluation_matches=evaluation_matches,
            tuning=parse_spec(f":{tuning}")[1],
            device=device,
            on_progress=report,
        )
    print(f"Trained for {result.steps:,} steps in {result.seconds / 60:.1f} minutes.")
    print(f"The model is {result.model}, and its learning curve {out / 'curve.png'}.")
    for note in result.notes:
        print(printable(note))


def _judged(row: dict[str, Any]) -> str:
    """Describe one judge's point of the curve. Only the points have room for an interval."""
    from cardenvs.core.statistics import Estimate

    points, wins = Estimate.in_row(row, "points").text("points"), Estimate(row["wins"]).text("wins")
    return f"{printable(row['opponent'])} {points} points, {wins} won"


def _pool(specs: list[str]) -> Any:
    return "self" if specs == ["self"] else Counter(specs)


def _schedule(entries: list[str]) -> dict[Any, Any]:
    from cardenvs.core.specs import parse_value

    stages: dict[Any, list[str]] = {}
    for share, _, spec in (entry.partition("=") for entry in entries):
        stages.setdefault(parse_value(share), []).append(spec.strip())
    return {share: _pool(specs) for share, specs in stages.items()}
