"""The `map` that work goes through: threads on this machine, or a Dask cluster."""
