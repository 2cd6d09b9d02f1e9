"""Earlier names, for the modules that have yet to take up the new ones."""

from burr_validate.project.index import Function
from burr_validate.project.project import Project as Workspace

__all__ = ["Function", "Workspace"]
