"""A stored study's result, worked out again by today's method."""

from dataclasses import replace

from tracked_harness.inference.verdict.final_test import score_final_test
from tracked_harness.inference.verdict.infer import infer
from tracked_harness.record.record import Record
from tracked_harness.record.result import Result


def todays_result(record: Record) -> Result | None:
    """On the metrics that need none of the author's code, if any. The final test is that of the stored choice."""
    if not record.plan.computable_metrics:
        return None
    plan = replace(record.plan, metrics=record.plan.computable_metrics)
    return replace(infer(plan, record.fits), final_test=score_final_test(plan, record.fits, record.result))
