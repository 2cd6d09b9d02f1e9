"""A child's whole task: load a file, and check its apps."""

from functools import partial

from burr_validate.loading.caveats import qualified
from burr_validate.loading.checking import check_loaded
from burr_validate.loading.jobs import Job, Outcome
from burr_validate.loading.messages import with_texts
from burr_validate.loading.retrying import load
from burr_validate.loading.steps import Steps


def check_file(job: Job, steps: Steps) -> Outcome:
    loaded = load(job, steps)
    outcome = qualified(check_loaded(job, loaded), loaded.choices)
    outcome = outcome._replace(notes=loaded.notes, skipped=loaded.skipped)
    if not job.secrets:
        return outcome
    versions = (job.workspace.version(scope.file) for scope in job.workspace.modules(job.file))
    source = "".join(version.text for version in versions if version)
    hidden: Outcome = with_texts(outcome, partial(job.secrets.in_report, source=source))
    return hidden
