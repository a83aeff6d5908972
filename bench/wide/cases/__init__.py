"""The cases, by interface. Importing a module adds its own to `CASES`."""

from bench.wide.cases import admin, commands, events, mcp, openai, pages, rest, sockets

__all__ = ["admin", "commands", "events", "mcp", "openai", "pages", "rest", "sockets"]
