"""Metrics, intervals, thresholds and significance."""
