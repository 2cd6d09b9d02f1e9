"""`python -m burr_validate`."""

import sys

from burr_validate.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
