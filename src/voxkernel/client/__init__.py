"""A server's verbs, called as those of a local `Service` are."""
