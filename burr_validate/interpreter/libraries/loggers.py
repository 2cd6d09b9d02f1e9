"""Loggers and printers, which only look at what they are given."""

import logging

from burr_validate.interpreter.libraries.table import gives, gives_none
from burr_validate.interpreter.models import Rows
from burr_validate.terms.shapes import Shape

_LEVELS = "critical debug error exception info log warn warning".split()
_LOGGERS = ("logging:", "logging:Logger.", "logging:LoggerAdapter.", "loguru._logger:Logger.")
_PRINTERS = """loguru._logger:Logger.success loguru._logger:Logger.trace pprint:pp pprint:pprint
rich.console:Console.log rich.console:Console.print rich.pretty:pprint rich:print
traceback:print_exc _warnings:warn""".split()

MODELS: Rows = {
    **{f"{owner}{level}": gives_none for owner in _LOGGERS for level in _LEVELS},
    **dict.fromkeys(_PRINTERS, gives_none),
    "logging:getLogger": gives(Shape(logging.Logger)),
    "pprint:pformat": gives(Shape(str, filled=True)),
}
