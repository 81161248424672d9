"""The method `ppo`. Its policy is in `training.ppo_policy`, where saved zips look for it."""
