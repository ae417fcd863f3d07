"""Training and evaluation, and the data sets that they read."""
