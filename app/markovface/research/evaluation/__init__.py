"""`markovface evaluate`: the experiments of Zhao and Chua, and error rates by group and condition, on any face set."""
