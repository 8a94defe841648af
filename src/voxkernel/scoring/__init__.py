"""What is done with scores: metrics and calibration."""
