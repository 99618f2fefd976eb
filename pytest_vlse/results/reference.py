"""Stored records that stand in for rivals, so that those need not be fitted again."""

from pathlib import Path

from msgspec import structs

from pytest_vlse.errors import InputError, first_few
from pytest_vlse.results import baseline
from pytest_vlse.results.record import Policy, Record
from pytest_vlse.results.run import Plan

SHIPPED = {"maciel": Path(__file__).with_name("maciel.json.gz")}
MARKERS = {
    "maciel": '@vlse.benchmark(functions="maciel_emulators", sizes=["5d", "10d", "20d", "50d"], '
    'replicates=20, test_size="500d", scale="standardized")'
}


def read(name: str, home: Path) -> list[Record]:
    """The records of a shipped reference, or of any baseline file, as rivals."""
    path = SHIPPED.get(name, home / name)
    if not path.is_file():
        raise InputError(
            f"--vlse-reference takes {', '.join(SHIPPED)} or a baseline file; got {name!r}."
        )
    prefix = path.name.partition(".")[0]
    return [
        structs.replace(case, method=f"{prefix}:{case.method}", against=True, policy=Policy(False))
        for case in baseline.read(path).cases
    ]


def lend(records: list[Record], plan: Plan) -> Plan:
    """Add to a plan the reference's records of its cases."""
    planned = {(task.cell, task.replicate) for task in plan.tasks}
    borrowed = tuple(record for record in records if (record.cell, record.replicate) in planned)
    if planned and not borrowed:
        raise InputError(f"The reference has none of this run's cases. {_contents(records)}")
    return structs.replace(plan, borrowed=borrowed)


def _contents(records: list[Record]) -> str:
    if not records:
        return "It is empty."
    if marker := MARKERS.get(records[0].method.partition(":")[0]):
        return f"Use this marker, or some of its sizes and replicates: {marker}"
    functions = first_few(sorted({f"{r.cell.function} (d={r.cell.d})" for r in records}))
    sizes = ", ".join(sorted({record.size for record in records}))
    first = records[0]
    settings = ", ".join(f"{k}={v!r}" for k, v in structs.asdict(first.cell.settings).items() if v)
    return (
        f"It holds {functions} at sizes {sizes}; for {first.cell.function}, {settings}. "
        "Give the marker the same functions, sizes and settings."
    )
