"""Spoken passwords: whether the right voice said the right words."""
