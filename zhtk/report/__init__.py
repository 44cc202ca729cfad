"""Formats results for people to read: as terminal tables, documents, web pages and charts."""
