"""Kalman filters and motion models."""
