import os
import signal

# In-process pytester runs restore sys.modules, and these cannot be imported twice.
import matplotlib.figure  # noqa: F401
import msgspec  # noqa: F401
import numba
import pandas  # noqa: F401
import pytest
import scipy.stats  # noqa: F401
import sklearn.ensemble  # noqa: F401

numba.njit(lambda: 0)()  # Numba imports most of itself on first use.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:  # as in a shell's background job
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Some tests press Ctrl-C.
REFUSE_SKIPS = "VLSE_REFUSE_SKIPS" in os.environ


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return refuse_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return refuse_skip((yield))


def refuse_skip(report):
    """Where CI has installed every tool, a test that skips for want of one must not pass unseen."""
    is_skip = report.skipped and not hasattr(report, "wasxfail")
    if is_skip and REFUSE_SKIPS and "VLSE_DATA" not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"Skipped although VLSE_REFUSE_SKIPS is set: {report.longrepr[-1]}"
    return report
