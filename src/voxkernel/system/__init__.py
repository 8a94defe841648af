"""A model and its systems: audio in, calibrated decisions out. Nothing here knows a store or trains."""
