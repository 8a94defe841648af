"""Making models: recipes, augmentation, calibration trials and network training."""
