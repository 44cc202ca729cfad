"""The data set, the one fit-and-score path, and learning from unlabelled rows."""
