"""markovface: face recognition with person-specific shape models and a Markov chain."""
