"""A thread or a whole account, as a download."""
