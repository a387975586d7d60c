"""What every tracker shares: birth, confirmation, loss, ids, class votes, and how results read."""
