"""From an export's bytes to threads, documents and a report."""
