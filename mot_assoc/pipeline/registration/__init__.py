"""Sensor registration: where each sensor sits, what its clock reads and how noisy it is, from tracks."""
