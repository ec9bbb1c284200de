"""What an observation means: from a definition to per-class likelihoods."""
