"""A child's whole task: load a file, and check its apps."""

from burr_validate.loading.caveats import qualified
from burr_validate.loading.checking import check_loaded
from burr_validate.loading.jobs import Job, Outcome
from burr_validate.loading.retrying import load
from burr_validate.loading.sandbox.confinement import Confinement
from burr_validate.loading.steps import Steps


def check_file(job: Job, steps: Steps, confinement: Confinement | None) -> Outcome:
    loaded = load(job, steps, confinement)
    return qualified(check_loaded(job, loaded), loaded.choices)
