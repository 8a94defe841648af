"""From samples to frames: speech detection, cepstra, normalisation, clean-up."""
