"""The same as `vidtoolbox test`."""

import sys

from vidtoolbox.cli import main

if __name__ == "__main__":
    sys.exit(main(["test", *sys.argv[1:]]))
