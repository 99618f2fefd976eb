"""Giving this process its roles. A serial run has all; xdist splits them.

Workers collect and run. The controller alone touches files, so workers may be on other machines.
"""

from contextlib import ExitStack

import pytest

from pytest_vlse.errors import InputError
from pytest_vlse.plugin.collection import Assignment, Collection
from pytest_vlse.plugin.controller import Controller
from pytest_vlse.plugin.options import parse_options
from pytest_vlse.plugin.worker import Worker
from pytest_vlse.results import files
from pytest_vlse.results.code import CodeWatcher
from pytest_vlse.results.run import Plan


def register(config: pytest.Config) -> None:
    if sent := getattr(config, "workerinput", None):
        assignment = files.decode(sent["vlse_assignment"], Assignment)

        def announce(plan: Plan) -> None:
            sent["vlse_channel"].send(files.encode(plan))

        collection = Collection(assignment, announce)
    else:
        try:
            controller = Controller(config, parse_options(config))
        except (InputError, OSError) as error:
            raise pytest.UsageError(str(error)) from None
        config.pluginmanager.register(controller, "vlse-controller")
        config.pluginmanager.register(controller.crashes, "vlse-crashes")
        config.pluginmanager.register(controller.sigterm, "vlse-sigterm")
        collection = Collection(controller.assignment, controller.receive_plan)
    config.pluginmanager.register(collection, "vlse-collection")
    if not sent and config.getoption("dist", "no") != "no" and config.getoption("tx", None):
        return  # xdist's controller runs no case.
    stack = ExitStack()
    config.add_cleanup(stack.close)
    watcher = stack.enter_context(CodeWatcher(config.rootpath))
    config.pluginmanager.register(Worker(watcher), "vlse-worker")
