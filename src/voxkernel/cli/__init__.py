"""The voxkernel command."""
