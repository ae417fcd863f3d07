"""Feature vectors of an aligned face."""
