"""Training with MaskablePPO, and converting Stable-Baselines3 models. Needs the train extra."""

from cardenvs.core.extras import require_extra

require_extra("train", "Training")

from cardenvs.training.convert import convert  # noqa: E402
from cardenvs.training.run import TrainingResult, train  # noqa: E402
from cardenvs.training.settings import Tuning  # noqa: E402

__all__ = ["TrainingResult", "Tuning", "convert", "train"]
