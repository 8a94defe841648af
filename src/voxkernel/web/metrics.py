"""Prometheus metrics. No label holds a name or a score."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("voxkernel_requests", "Answers.", ["route", "status"], registry=registry)
        self.seconds = Histogram("voxkernel_request_seconds", "Time to answer.", ["route"], registry=registry)
        self.in_progress = Gauge("voxkernel_requests_in_progress", "Not yet answered.", registry=registry)
        self._decisions = Counter("voxkernel_decisions", "Decisions.", ["verb", "outcome"], registry=registry)

    def count_decision(self, verb: str, accepted: bool) -> None:
        self._decisions.labels(verb, "accepted" if accepted else "rejected").inc()
