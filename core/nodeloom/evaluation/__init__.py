"""Measuring how good vectors are: splits, classifiers, baselines and metrics."""
