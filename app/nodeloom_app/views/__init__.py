"""Widgets, one panel a module."""
