"""A number such as -999 in a feature, which the algorithms would take for a measurement."""

from tracked_harness.data.reading import find_column
from tracked_harness.data.screening.missing_codes import find_missing_codes
from tracked_harness.findings.check import Check, Evidence
from tracked_harness.text import listing

_CODES_SHOWN = 5


def _test(evidence: Evidence) -> str | None:
    frame, summary = evidence.dataset.frame, evidence.dataset.summary
    kept = {find_column(name, list(frame), summary.source) for name in evidence.plan.info.spec.keep}
    columns_by_code: dict[str, list[str]] = {}
    for name, kind in summary.feature_kinds.items():
        if kind == "number" and name not in kept:
            for code in find_missing_codes(frame[name]):
                columns_by_code.setdefault(code, []).append(name)
    found = [f"{code} in {listing(names)}" for code, names in columns_by_code.items()][:_CODES_SHOWN]
    return f"Read as a real value, though it looks like a code for 'missing': {'; '.join(found)}." if found else None


CHECK = Check("missing-code", "data", _test, "Name the code with --missing, or the column with --keep if it is real.")
