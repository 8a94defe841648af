"""HTTP and the page: a thin layer over the service objects."""
