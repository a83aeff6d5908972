"""Users: how they join, sign in and leave, their tokens, and the log of what changed."""
