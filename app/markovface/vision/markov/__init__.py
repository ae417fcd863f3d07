"""The Markov chain between alignment and recognition, and the evidence that feeds it."""
