"""`python -m repterm`."""

from repterm.cli.main import main

main()
