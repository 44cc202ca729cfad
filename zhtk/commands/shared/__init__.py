"""Contains the code that several commands share, so that no command imports another."""
