"""Voiceprints and their models, as opaque bytes in SQL."""
