"""Readers of the graph formats that are no tables. `registry` recognises them."""
