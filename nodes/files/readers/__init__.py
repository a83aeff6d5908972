"""One reader for each format. They run in a process of their own, which knows nothing of Django."""
