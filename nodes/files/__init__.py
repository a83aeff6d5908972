"""Uploaded files: their bytes, and what people, models and search read of them."""
