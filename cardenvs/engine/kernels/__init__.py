"""The templates: compiled code that is written once, and copied for each game."""
