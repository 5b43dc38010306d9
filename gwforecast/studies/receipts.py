"""Receipts for the book's own fits, so that a page does not repeat the same check of hundreds of them.

A receipt says that one fit passed its check under this very code. It is named after the fit, every byte
of the package, the libraries' versions, and a probe: what the running code makes of one catalogue,
to the last digit. The probe notices another processor, and code that was patched after its import.
A user's fits may rest on files that the name does not cover, so they get no receipts.
"""

import json
from collections.abc import Callable

from gwforecast import store
from gwforecast.digests import digest, package_digest
from gwforecast.paths import cache_dir
from gwforecast.settings.base import Settings
from gwforecast.store import Result
from gwforecast.studies.problem import Problem

# Taken on import, so that a later edit of the source does not speak for the code that is running.
_PACKAGE = package_digest()


class Receipts:
    """The receipts of the code that built `probe`."""

    def __init__(self, probe: Problem) -> None:
        self._folder = cache_dir() / "receipts" / digest(_PACKAGE, probe.probe())

    def vouch_for(self, settings: Settings, result: Result, check: Callable[[Result], bool]) -> bool:
        """Whether `result` has a receipt, or else passes `check` now."""
        if not store.is_shipped(result.study, result.key):
            return check(result)
        receipt = self._folder / digest(json.dumps([settings.identity(), result.priors, result.fingerprint]))
        if not receipt.exists() and check(result):
            self._folder.mkdir(parents=True, exist_ok=True)
            receipt.touch()
        return receipt.exists()
