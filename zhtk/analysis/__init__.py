"""Questions about rows or a model: statistics, clusters, audits and explanations."""
