"""Mixed load for a long time, and whether all that the site holds levels off."""
