"""Untrusted Markdown as HTML: whole (`render`) or as it is written (`stream`)."""
