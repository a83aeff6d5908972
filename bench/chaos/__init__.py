"""Busy threads on a real site while its processes are killed, frozen and restarted."""
