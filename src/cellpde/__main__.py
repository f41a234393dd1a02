import sys

from cellpde.cli import main

sys.exit(main())
