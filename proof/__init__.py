"""Shows that every MUST check can fail: on a real bad release, or on a stack that is broken on purpose."""
