"""The invariants of holds. See docs/architecture.md."""
