"""Matches, batches, views, worlds, rewards and shaping, for any game."""
