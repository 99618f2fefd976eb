"""SIGTERM stops a run wherever it is, and means nothing new to anyone else."""

import signal
import sys

import pytest

from pytest_vlse.results import journal

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and mutexes")
HANG = """
import ctypes, signal, subprocess
def hang():
    '''Deadlock in native code that keeps the GIL, with a SIGTERM on its way.'''
    libc, mutex = ctypes.PyDLL(None), ctypes.create_string_buffer(64)
    libc.pthread_mutex_lock(mutex)
    subprocess.Popen(f"sleep 1; kill {os.getpid()}", shell=True)
    libc.pthread_mutex_lock(mutex)
"""


def test_sigterm_stops_a_model_in_native_code(project):
    project.with_trouble("hang()", before=HANG)
    project.setenv("TROUBLE", "1")
    command = sys.executable, "-m", "pytest", "-pno:randomly", "--vlse-report=out"
    assert project.pytester.run(*command, timeout=90).ret == -signal.SIGKILL
    assert len(journal.read(project.path / "out").outcomes) == 5


def test_a_fit_that_swallows_the_interrupt_is_not_recorded(project):
    swallow = "with contextlib.suppress(KeyboardInterrupt): signal.raise_signal(signal.SIGTERM)"
    project.with_trouble(swallow, before="import contextlib, signal")
    project.setenv("TROUBLE", "1")
    assert project.run("--vlse-report=out", apart=True).ret == 2
    assert len(journal.read(project.path / "out").outcomes) == 5


def test_forked_children_and_ordinary_tests_find_signals_untouched(project):
    project.write("""
        import signal
        def untouched():
            is_default = signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
            return is_default and signal.set_wakeup_fd(-1) == -1

        def test_ordinary(): assert untouched()

        @vlse.benchmark(**GRID | dict(replicates=1))
        def test_mine(vlse_case):
            assert not untouched()
            if not (child := os.fork()):
                os._exit(0 if untouched() else 1)
            assert os.waitpid(child, 0)[1] == 0
            guess(vlse_case)
    """)
    project.run("--vlse").assert_outcomes(passed=3)
