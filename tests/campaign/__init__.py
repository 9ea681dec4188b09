"""A seeded campaign of faults on every command and file that the checks read. See docs/testing.md."""
