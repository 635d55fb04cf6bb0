"""The same as `vidtoolbox train`."""

import sys

from vidtoolbox.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
