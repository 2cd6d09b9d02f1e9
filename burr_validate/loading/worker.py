"""A child's whole task: load a file, and check its apps."""

from burr_validate.loading.checking import check_loaded
from burr_validate.loading.jobs import Job, Outcome
from burr_validate.loading.loader import load


def check_file(job: Job) -> Outcome:
    return check_loaded(job, load(job))
