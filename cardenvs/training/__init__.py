"""Training, and reading and converting models. Needs the train extra."""

from cardenvs.core.errors import require_extra

require_extra("train", "Training")

from cardenvs.training.convert import convert  # noqa: E402
from cardenvs.training.launch import train  # noqa: E402
from cardenvs.training.loading import load_network  # noqa: E402
from cardenvs.training.run import Progress, TrainingResult  # noqa: E402
from cardenvs.training.torch_live_ranks import LiveRanks  # noqa: E402
from cardenvs.training.tunings import CloningTuning, LookaheadTuning, Tuning  # noqa: E402

__all__ = [
    "CloningTuning",
    "LiveRanks",
    "LookaheadTuning",
    "Progress",
    "TrainingResult",
    "Tuning",
    "convert",
    "load_network",
    "train",
]
