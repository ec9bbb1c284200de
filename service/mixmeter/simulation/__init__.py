"""Studies of the estimators on simulated streams: for a model of your own, and for the two papers."""
