"""What a round, a token and a viewer cost each part of a cluster, and what a large site needs."""
