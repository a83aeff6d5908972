import harnesses.providers.pages.admin  # noqa: F401  It registers itself.
