"""Gaussian mixtures and the recursions of left-right hidden Markov models."""
