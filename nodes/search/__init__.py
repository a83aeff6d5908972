"""The query language, and ranked full-text search on each database's own index."""
