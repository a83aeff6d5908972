"""Runs rounds. One goes `worker` → `watcher` → `executor` (`history`, `ticks`) → `settling`."""
