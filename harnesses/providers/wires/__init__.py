"""One module for each API. Its wire format stops there."""
