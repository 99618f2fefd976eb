"""The process's one watcher of code, started early enough to see what conftest.py reads."""

from contextlib import ExitStack

import pytest

from pytest_vlse.results.code import CodeWatcher

_WATCHER = pytest.StashKey[CodeWatcher]()


def watcher_of(config: pytest.Config) -> CodeWatcher:
    """The watcher, which the first call starts."""
    if _WATCHER not in config.stash:
        stack = ExitStack()
        config.add_cleanup(stack.close)
        config.stash[_WATCHER] = stack.enter_context(CodeWatcher(config.rootpath))
    return config.stash[_WATCHER]
