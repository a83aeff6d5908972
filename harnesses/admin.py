import harnesses.outside.admin
import harnesses.providers.pages.admin
import harnesses.providers.pages.terms  # noqa: F401  They register themselves.
