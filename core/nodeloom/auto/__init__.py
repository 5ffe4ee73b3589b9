"""Choosing a model: which ones suit a network, and the search among them for the best."""
