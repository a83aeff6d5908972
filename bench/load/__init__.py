"""Chat servers side by side, on the same paced answers."""
