"""The files in a training run's folder. Reading them needs no torch."""

from pathlib import Path

MODEL, CURVE, CHECKPOINT = "model.safetensors", "curve.csv", "resume.safetensors"
SNAPSHOTS = "checkpoints"


def snapshot_name(steps: int) -> str:
    return f"step-{steps:012}.safetensors"


def steps_of(snapshot: Path) -> int:
    return int(snapshot.stem.removeprefix("step-"))


def snapshots_in(folder: Path) -> dict[int, Path]:
    """By their steps, oldest first."""
    paths = sorted((folder / SNAPSHOTS).glob(f"step-{'[0-9]' * 12}.safetensors"))
    return {steps_of(path): path for path in paths}
