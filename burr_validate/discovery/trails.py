"""An earlier name, for the module that has yet to take up the new one."""

from burr_validate.project.index import last_name

__all__ = ["last_name"]
