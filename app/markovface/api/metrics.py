"""Prometheus metrics."""

import os
from collections.abc import Mapping

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    """Counts one worker's requests and their times."""

    def __init__(self) -> None:
        self.persons = 0  # as the database last told
        self._registry = registry = CollectorRegistry()
        self._requests = Counter("markovface_requests", "Requests", ["method", "route", "status"], registry=registry)
        self._seconds, self._stages = (
            Histogram(f"markovface_{name}_seconds", text, labels, registry=registry, buckets=_BUCKETS)
            for name, text, labels in (
                ("request", "Time of a request", ["route"]),
                ("stage", "Time of a request in one stage", ["route", "stage"]),
            )
        )
        ProcessCollector(registry=registry)

    def observe(self, method: str, route: str, status: int, seconds: float, stages: Mapping[str, float]) -> None:
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(route).observe(seconds)
        for name, spent in stages.items():
            self._stages.labels(route, name).observe(spent)

    def text(self) -> bytes:
        """With several workers, the sum over all of them."""
        registry = self._registry
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            multiprocess.MultiProcessCollector(registry := CollectorRegistry())  # type: ignore[no-untyped-call]
        gauge = GaugeMetricFamily("markovface_persons", "Persons who can be recognised", self.persons)
        return generate_latest(registry) + generate_latest(_Fixed(gauge))


class _Fixed(Collector):
    """One value that every worker knows, and that must not be summed over them."""

    def __init__(self, metric: Metric) -> None:
        self._metric = metric

    def collect(self) -> list[Metric]:
        return [self._metric]
