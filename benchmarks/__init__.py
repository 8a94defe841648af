"""Speed against peers: `python -m benchmarks [STAGE...]`.

A stage is any module here with a `run()` that yields `harness.Result`s.
"""
