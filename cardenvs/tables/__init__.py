"""Agents seated at a batch of tables."""
