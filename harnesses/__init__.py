"""What runs a round: history, instructions and tools go in, typed events come out."""
