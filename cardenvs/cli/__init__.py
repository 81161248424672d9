"""Argument parsing and printing. Commands import their work only when they run."""
