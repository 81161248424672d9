"""The method `ppo`. Its policy is in `training.ppo_policy`, where saved zips look for it."""

from stable_baselines3.common.utils import ConstantSchedule

_Rate = ConstantSchedule  # Zips from release 0.2.0 pickle their schedule under this name.
