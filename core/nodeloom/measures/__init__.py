"""Measures of nodes, such as PageRank and betweenness, and shortest paths."""
