"""Bytes, text, tables and storage, with one reader for each format."""
