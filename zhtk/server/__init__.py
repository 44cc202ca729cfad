"""Implements `zhtk serve`, the HTTP service that classifies texts."""
