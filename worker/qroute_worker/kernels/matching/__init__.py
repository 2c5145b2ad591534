"""Map matching of GPS traces, with a hidden Markov model."""
