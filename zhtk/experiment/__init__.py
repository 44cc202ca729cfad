"""Training runs: gathering rows, splitting, fitting, scoring and refitting."""
