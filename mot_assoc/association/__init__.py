"""Geometry to gated pairs: overlaps, distances and the neighbour search."""
