import pytest

from pytest_vlse.results.record import Cell, Fingerprint, Record, Settings


@pytest.fixture(scope="session")
def make_records():
    """A method's records in one cell, from a list of values for each score; None is a failure."""

    def make(method="m", function="f", n=10, **fields):
        extra = {name: fields.pop(name) for name in ("policy",) if name in fields}
        cell, data = Cell(function, 1, n, Settings(100)), Fingerprint(0.5, 1.0, 1.0, 1.0)
        return [
            Record(method, cell, replicate, str(n), "failed", **extra)
            if None in values
            else Record(
                *(method, cell, replicate, str(n)),
                scores=dict(zip(fields, map(float, values), strict=True)),
                data=data,
                **extra,
            )
            for replicate, values in enumerate(zip(*fields.values(), strict=True))
        ]

    return make
