"""Evaluating filters: conditions on the columns of nodes and edges, and what they keep."""
