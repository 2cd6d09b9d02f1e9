"""Writes docs/snapshot.schema.json: `python scripts/snapshot_schema.py`."""

import json
from pathlib import Path

from burr_validate.saved.document import SnapshotDocument

if __name__ == "__main__":
    page = Path(__file__).parents[1] / "docs" / "snapshot.schema.json"
    page.write_text(json.dumps(SnapshotDocument.model_json_schema(), indent=2) + "\n")
