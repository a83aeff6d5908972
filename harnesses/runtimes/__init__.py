"""Harnesses that are programs of their own, each run in a child process."""
