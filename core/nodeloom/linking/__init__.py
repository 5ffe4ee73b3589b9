"""Using a trained run to predict missing links, and to score candidates."""
