"""Each round that ends is logged and counted."""

import logging

from django.dispatch import receiver

from meshsite.monitoring import tallies
from threads.engine.reporting import Report, round_ended

log = logging.getLogger(__name__)


@receiver(round_ended)
def record(report: Report, **signal: object) -> None:
    tallies.count("rounds", report.outcome, report.fault)
    tallies.observe("round_seconds", report.seconds)
    if report.crashes:
        tallies.count("round_crashes", by=report.crashes)
    level = logging.WARNING if report.outcome == "error" else logging.INFO
    log.log(level, "A round ended", extra={"facts": report._asdict()})
