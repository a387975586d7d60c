"""Costs to a matching. Knows nothing of boxes."""
