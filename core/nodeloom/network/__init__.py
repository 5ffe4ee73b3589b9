"""Nodes, edges and hyperedges as arrays, and conversions between the kinds of network."""
