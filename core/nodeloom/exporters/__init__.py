"""Vectors out, one module a format."""
