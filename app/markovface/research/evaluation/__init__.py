"""`markovface evaluate`: the experiments of Zhao and Chua, and open-set error rates, on any face set."""
