"""`voxkernel setup`: from a pretrained network to the default model."""
