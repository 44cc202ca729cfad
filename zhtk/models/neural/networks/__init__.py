"""One short module for each architecture."""
