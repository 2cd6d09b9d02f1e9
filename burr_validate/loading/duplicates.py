"""Which of a file's builds are worth a check: not a duplicate, and not a part of another."""

from collections.abc import Hashable, Mapping, Sequence

from burr_validate.frameworks.hooks import setup_print
from burr_validate.loading.recorder import Build


def duplicates_of(build: Build, everything: Sequence[Build]) -> list[Build]:
    """It, and the same app as it was found in other ways. Two that an import built are two."""
    return [build] + [
        other
        for other in everything
        if other is not build
        and not _are_two(build, other)
        and other.fingerprint.identity == build.fingerprint.identity
    ]


def _are_two(build: Build, other: Build) -> bool:
    return bool(build.import_site and other.import_site) and build.import_site != other.import_site


def worth_checking(builds: Sequence[Build], settings: Mapping[Build, str]) -> list[Build]:
    """Duplicates have one fingerprint, the same live values, and the same `settings`."""
    merged = {each.hooks.key(part) for each in builds for part in each.hooks.parts(each.target)}
    finished = [each.fingerprint for each in builds if each.fingerprint.finished]
    real = {each.fingerprint.identity for each in builds if not (each.made_up or each.variant)}

    def is_redundant(build: Build) -> bool:
        own = build.fingerprint
        is_start = not own.finished and any(map(own.is_part_of, finished))
        is_guess = bool(build.made_up or build.variant) and own.identity in real
        return is_start or is_guess or build.hooks.key(build.target) in merged

    kept: dict[Hashable, list[Build]] = {}
    for build in sorted(builds, key=lambda each: (not each.named, not each.on_import)):
        if build.named or not is_redundant(build):
            alike = kept.setdefault((build.fingerprint.identity, settings[build]), [])
            if not any(_repeats(build, other) for other in alike):
                alike.append(build)
    chosen = {build for alike in kept.values() for build in alike}
    return [build for build in builds if build in chosen]


def _repeats(build: Build, kept: Build) -> bool:
    """What the callers of one factory pass it counts only where it is of another kind."""
    if _are_two(build, kept):
        return False
    if build.made_up:
        return True
    one, other = (setup_print(each.hooks, each.target) for each in (build, kept))
    return one.kind == other.kind if build.label == kept.label else one == other
