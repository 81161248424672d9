"""The files in a training run's folder. Reading them needs no torch."""

from pathlib import Path

from cardenvs.agents.networks.models import read_tensors

MODEL, CURVE, CHECKPOINT = "model.safetensors", "curve.csv", "resume.safetensors"
SNAPSHOTS, CHECKPOINT_KIND = "checkpoints", "cardenvs checkpoint"
JUDGE = "the judge "
"""How the name of a judge begins among a run's versions."""


def snapshot_name(steps: int) -> str:
    return f"step-{steps:012}.safetensors"


def steps_of(snapshot: Path) -> int:
    return int(snapshot.stem.removeprefix("step-"))


def shipped_net_of(folder: Path) -> str | None:
    """A digest of the shipped net that the run's curve was measured with, if the run kept one."""
    path = folder / CHECKPOINT
    return read_tensors(path, CHECKPOINT_KIND)[0].get("shipped_net") if path.exists() else None


def snapshots_in(folder: Path) -> dict[int, Path]:
    """By their steps, oldest first."""
    paths = sorted((folder / SNAPSHOTS).glob(f"step-{'[0-9]' * 12}.safetensors"))
    return {steps_of(path): path for path in paths}
