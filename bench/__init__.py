"""Measurements on real processes. Run each as `python -m bench.NAME`."""
