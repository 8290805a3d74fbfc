"""Where tools, charts and images come from, and the cache that keeps them."""
