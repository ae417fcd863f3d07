"""Head orientation from pseudo-2D hidden Markov models."""
