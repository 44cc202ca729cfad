"""Measures how good predictions are: metrics, confidence intervals, thresholds and significance tests."""
