"""The mesh: nodes, their paths, who may touch them, and their live streams."""
