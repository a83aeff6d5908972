"""Where the ORM alone is too slow, or has no words for it."""
