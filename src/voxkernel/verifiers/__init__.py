"""Everything that observes, enrols and scores."""
