"""Sequence kernels as maps from an utterance's frames to one vector."""
