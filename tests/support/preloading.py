"""Importing this module loads all that `qroute worker` loads before its first job."""

import qroute_service.cli.operating  # noqa: F401
from qroute_worker.runtime.worker import load_all_kernels

load_all_kernels()
