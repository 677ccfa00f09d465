"""The course kit."""
