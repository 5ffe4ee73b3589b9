"""Nodeloom's two front ends: the command line and the window."""
