"""Decoding, and the checks that need only samples."""
