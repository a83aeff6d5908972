"""Where admins connect providers, users enter keys, and programs list models."""
