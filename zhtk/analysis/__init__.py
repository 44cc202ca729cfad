"""Analyses rows and models: statistics, clusters, duplicates, label audits, drift, scoring and explanations."""
