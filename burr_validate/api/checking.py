"""`check`: the report on a live graph."""

from typing import Unpack

from burr_validate.api.report import Report, report_of
from burr_validate.config.options import Options
from burr_validate.diagnostics.diagnostic import FOREIGN
from burr_validate.engine.checking import check_app


def check(target: object, **options: Unpack[Options]) -> Report:
    """Checks a Burr builder, graph or application, or a LangGraph graph, without running it.

    None means "not known", which is not the same as empty. An option that is given here replaces
    the same option of `with_validation`, except that `ignore` and `severity` add up.
    """
    for name in ("saved", "against"):
        if options.get(name) == "":
            raise ValueError(f"{name} is empty, as when a variable is not set; give None for none")
    app, _ = check_app(target, options)
    for each in app.notes:
        if each.code == FOREIGN:
            raise ValueError(each.subject)
    return report_of(app)
