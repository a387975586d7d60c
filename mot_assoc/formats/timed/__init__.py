"""Tracks in the world by time, under headings, as `fuse log` writes them."""
