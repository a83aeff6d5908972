"""The tools that agents call. `engine.calls` runs them, through the journal."""
