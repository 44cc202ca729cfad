"""Loads and runs pretrained encoders, for `vectorize --method bert`, `semantic` and the fine-tuned models."""
