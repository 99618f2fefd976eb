"""The surroundings of a fit, made the same in every process and in any order."""

import random
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  (a thread limit covers only the BLAS libraries already loaded)
from threadpoolctl import ThreadpoolController

_MOST_KINDS_OF_WARNING = 20


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> Any:
    """Finding the pools takes milliseconds, so it is redone only after new imports."""
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    """Limit BLAS and OpenMP: threads change results, and oversubscribe xdist's workers."""
    limit: AbstractContextManager[object] = _thread_pools(len(sys.modules)).limit(limits=1)
    return limit


def seed_global_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002  (some models have no other seed)


@contextmanager
def borrowing_global_generators(seed: int) -> Iterator[None]:
    """Seed them for a block, and then put them back as they were."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    seed_global_generators(seed)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


@contextmanager
def counting_warnings(counts: Counter[str], *, despite_filters: bool) -> Iterator[None]:
    """Count warnings by kind instead of showing them."""

    def count(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
        first_line = str(message).strip().split("\n")[0]
        text = re.sub(r"(?<![\w.])[-+]?\d[\d.]*(e[-+]?\d+)?", "#", first_line)[:160]
        kind = f"{category.__name__}: {text}"
        is_listed = kind in counts or len(counts) < _MOST_KINDS_OF_WARNING
        counts[kind if is_listed else "other warnings"] += 1

    with warnings.catch_warnings():
        if despite_filters:
            warnings.simplefilter("always")
        warnings.showwarning = count
        yield
