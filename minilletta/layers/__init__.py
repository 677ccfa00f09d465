"""One layer per lab. A layer imports only the layers before it."""
