"""What an operator sees of a running site: its log, its metrics and its readiness."""
