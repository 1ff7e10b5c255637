"""`python -m harken`, the same as the `harken` command."""

import sys

from harken.cli import main

if __name__ == "__main__":
    sys.exit(main())
