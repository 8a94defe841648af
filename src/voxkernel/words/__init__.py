"""Recognising the words that a user has taught."""
