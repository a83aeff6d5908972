"""What staff see of threads: ids, states and amounts, and never a word of their content."""

from threads.admin import budgets, live, states, usage  # noqa: F401  They register themselves.
