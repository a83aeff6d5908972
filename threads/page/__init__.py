"""The chat page: `views` render it, `socket` keeps it live, and both use `rendering`."""
