"""Thin adapters from the engine to reinforcement-learning libraries."""
