"""Everything in one process: the data folder, the channel layer, and `up`'s worker and beat."""
