"""`python -m voxkernel` is the `voxkernel` command."""

from voxkernel.cli.app import main

if __name__ == "__main__":
    raise SystemExit(main())
