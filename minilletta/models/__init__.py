"""Models: the offline mock and the client for OpenAI-compatible servers."""
