"""Files in and out, over one table reader."""
