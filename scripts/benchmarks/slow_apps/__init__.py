"""Sound apps that must be quick to check. Each has `builder()`, and may have `OPTIONS`."""
