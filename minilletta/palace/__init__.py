"""Read-only views of an agent."""
