"""Using a trained run to predict missing links, and matching other edges to its network."""
