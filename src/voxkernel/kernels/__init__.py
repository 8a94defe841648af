"""Kernels between vectors and between sequences."""
