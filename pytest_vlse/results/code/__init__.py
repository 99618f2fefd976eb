"""Recognising the code that produced a run's records, without version control.

Code is a mapping from names, which are the same on every machine, to digests or versions.
"""

from pytest_vlse.results.code.names import changed_since, present_state
from pytest_vlse.results.code.watcher import CodeWatcher

__all__ = ["CodeWatcher", "changed_since", "present_state"]
