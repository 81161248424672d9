"""Comparing agents on the same cards."""

from cardenvs.arena.run import ArenaResult, run_arena

__all__ = ["ArenaResult", "run_arena"]
