"""Training, and converting Stable-Baselines3 models. Needs the train extra."""

from cardenvs.core.extras import require_extra

require_extra("train", "Training")

from cardenvs.training.convert import convert  # noqa: E402
from cardenvs.training.run import TrainingResult, train  # noqa: E402
from cardenvs.training.settings import LookaheadTuning, Tuning  # noqa: E402

__all__ = ["LookaheadTuning", "TrainingResult", "Tuning", "convert", "train"]
