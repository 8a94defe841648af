"""Simulated rooms, noises, devices and lines to train and calibrate in."""
