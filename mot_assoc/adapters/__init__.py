"""Other libraries' calls and types."""

from mot_assoc.adapters.solvers import lapjv, linear_sum_assignment

__all__ = ["lapjv", "linear_sum_assignment"]
