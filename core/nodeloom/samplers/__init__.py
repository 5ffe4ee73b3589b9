"""Alias tables, and drawing pairs, walks and negatives from them on the CPU or on a GPU."""
