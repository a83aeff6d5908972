"""What the layouts ask for themselves, so that no view has to."""
