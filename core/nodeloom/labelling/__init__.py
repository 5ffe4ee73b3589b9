"""A classifier on vectors, and the labels that it predicts."""
