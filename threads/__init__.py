"""Threads: the operations that change them, the engine that runs their rounds, and their faces."""
