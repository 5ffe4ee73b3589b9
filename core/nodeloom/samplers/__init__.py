"""Alias tables, and drawing pairs and negatives from them on the CPU or on a GPU."""
