"""Building models from recipes and corpora."""
