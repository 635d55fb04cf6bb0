"""The same as `vidtoolbox predict`."""

import sys

from vidtoolbox.cli import main

if __name__ == "__main__":
    sys.exit(main(["predict", *sys.argv[1:]]))
