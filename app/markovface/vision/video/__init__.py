"""Frames, cuts, tracks and their orientation over time."""
