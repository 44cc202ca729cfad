"""Kinds that need PyTorch. `kinds` and `devices` can be imported without it."""
