"""Whole sequences: run, evaluate, tune, simulate."""
