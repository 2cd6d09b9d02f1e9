"""The settings that hold for the plugin too: severities, ignored files and the baseline."""

import pytest

from burr_validate.config.options import Options
from burr_validate.config.settings import load_settings
from burr_validate.diagnostics.results import Results
from burr_validate.workspace.selection import baseline_file, without_ignored_files


class Selection:
    def __init__(self, config: pytest.Config) -> None:
        """Raises UsageError for bad settings or a bad baseline, before any test runs."""
        self._settings = load_settings(config.rootpath)
        self.options = Options(severity=self._settings.options.get("severity"))
        flag = config.known_args_namespace.burr_validate_baseline
        self._file = baseline_file(self._settings, flag)
        if self._file:
            from burr_validate.workspace.baseline import load_baseline

            self._baseline = load_baseline(self._file)

    def of(self, results: Results) -> Results:
        results = without_ignored_files(results, self._settings)
        if self._file is None:
            return results
        from burr_validate.workspace.baseline import Reach, without_baseline

        return without_baseline(results, self._baseline, self._file, Reach.APPS)
