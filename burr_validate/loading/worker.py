"""A child's whole task: load a file, and check its apps."""

from functools import partial

from burr_validate.loading.caveats import qualified
from burr_validate.loading.checking import check_loaded
from burr_validate.loading.jobs import Job, Outcome
from burr_validate.loading.messages import with_texts
from burr_validate.loading.retrying import load
from burr_validate.loading.sandbox.confinement import Confinement
from burr_validate.loading.scratch import scratch_folder
from burr_validate.loading.steps import Steps


def check_file(job: Job, steps: Steps, pipe: int, is_confined: bool) -> Outcome:
    """`pipe` is the descriptor that leads to the parent."""
    confinement = None
    if is_confined:
        descriptors = [pipe]
        options = (job.defaults, job.flags, *(app.options for app in job.apps))
        if stores := {each["saved"] for each in options if each.get("saved")}:
            from burr_validate.loading.store_reader import StoreReader

            reader = StoreReader(stores)
            job, descriptors = reader.serving(job), [pipe, *reader.descriptors]
        confinement = Confinement()
        confinement.enter(scratch_folder(), descriptors)
    loaded = load(job, steps, confinement)
    outcome = qualified(check_loaded(job, loaded), loaded.choices)
    if not job.secrets:
        return outcome
    versions = (job.project.version(scope.path) for scope in job.project.modules(job.file))
    source = "".join(version.text for version in versions if version)
    hidden: Outcome = with_texts(outcome, partial(job.secrets.in_report, source=source))
    return hidden
