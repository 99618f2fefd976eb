"""The `@vlse.benchmark` decorator."""

from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypedDict, TypeVar, Unpack, overload

import pytest

if TYPE_CHECKING:
    from pytest_vlse.functions import Dataset, Function

MARK = "vlse_benchmark"
Test = TypeVar("Test", bound=Callable[..., Any])


class Keywords(TypedDict, total=False):
    functions: "str | Function | Dataset | Collection[str | Function | Dataset]"
    sizes: str | int | Collection[str | int]
    replicates: int
    compare: Literal["emulators", "designs"]
    against: str | Collection[str] | None
    design: object
    emulator: object
    test_size: str | int
    extrapolate: bool
    scale: Literal["original", "standardized"]
    level: float
    noise: float
    gate: bool | str | Mapping[str, str] | Collection[str | Mapping[str, str]]
    tolerance: float


@overload
def benchmark(test: Test, /) -> Test: ...
@overload
def benchmark(**keywords: Unpack[Keywords]) -> pytest.MarkDecorator: ...
def benchmark(*tests: Any, **keywords: Any) -> Any:
    """Run a test on every case of a grid of functions, sizes and replicates.

    Parameters
    ----------
    functions : default "quick"
        A suite name, a function name, a `Function`, a `Dataset`, or a list of them.
    sizes : default ["5d", "10d"]
        Training runs: "10d" is ten for each input, 40 is forty.
    replicates : default 10
        Independent data sets for each function and size.
    compare : "emulators" or "designs"
    against
        Names of built-in methods to run on the same cases.
    design : default "lhd"
        In an emulator study, where the training inputs come from.
    emulator : default "gp"
        In a design study, what is fitted to each design.
    test_size : default "100d"
    extrapolate : default False for emulators, True for designs
        False keeps test points inside each training input's range.
    scale : "original" or "standardized"
    level : default 0.9
        The nominal coverage of intervals.
    noise : default 0
        The sd of noise on training outputs, as a share of the function's sd.
    gate : default "rmspe" and, where the baseline has intervals, "interval_score"
        The gated scores, such as ["rmspe", {"my_loss": "lower"}]. False makes the method a
        rival that is ranked, but neither saved nor gated.
    tolerance : default 0.02
        The smallest relative change that counts.
    """
    __tracebackhide__ = True
    mark = getattr(pytest.mark, MARK).with_args(**keywords)
    if not tests:
        return mark
    if len(tests) > 1 or not (callable(tests[0]) and hasattr(tests[0], "__name__")):
        raise TypeError(f"vlse.benchmark takes keywords only: write functions={tests[0]!r}.")
    return mark(tests[0])
