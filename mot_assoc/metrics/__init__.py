"""Scores from ids and similarities."""
