"""Users, their API tokens, and the first admin."""
