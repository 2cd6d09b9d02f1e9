"""Reads Apache Burr builders, graphs and applications."""

from burr.core.action import Condition

if not hasattr(Condition, "_parse_kwarg"):  # Asking for the version would slow each start.
    raise ImportError(
        "burr-validate needs apache-burr 0.42 or later, and an older Burr is installed: run "
        "`pip uninstall burr`, then `pip install --force-reinstall apache-burr`"
    )
