"""Completing recipes: known dialects, guesses, and the tests that decide whether to ask."""
