"""`python -m trigger_lab` is the `trigger-lab` command."""

from .cli import main

raise SystemExit(main())
