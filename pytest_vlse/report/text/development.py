"""Which built-in methods had their defaults chosen on the very functions that rank them."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from pytest_vlse.report.text.remarks import built_in_row
from pytest_vlse.results import survey
from pytest_vlse.results.record import Record


def developed_on(records: Iterable[Record]) -> dict[str, Collection[str]]:
    """The functions that each such method was developed on, by its name in these records."""
    found: dict[str, Collection[str]] = {}
    for method, record in {record.method: record for record in records}.items():
        if (row := built_in_row(record)) and (
            seen := survey.developed_on(f"{row.kind}s", row.name)
        ):
            found[method] = seen
    return found


def development_remarks(records: Sequence[Record]) -> Iterator[str]:
    for method, seen in developed_on(records).items():
        ran = {(r.cell.function, r.cell.d) for r in records if r.method == method}
        if count := sum(function in seen for function, _ in ran):
            share = f"{count} of its {len(ran)} functions here" if len(ran) > 1 else "this function"
            yield f"{method} was developed on {share}, which may flatter it."
