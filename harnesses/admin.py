import harnesses.outside.admin
import harnesses.providers.pages.admin  # noqa: F401  They register themselves.
