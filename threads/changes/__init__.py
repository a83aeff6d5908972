"""What the operations and the engine build a change to a thread from."""
