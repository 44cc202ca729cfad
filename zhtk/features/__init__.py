"""N-gram counting and weighting, shared by the models."""
