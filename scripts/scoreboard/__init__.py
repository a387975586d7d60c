"""Every accuracy figure of both trackers, beside those of the last release."""
