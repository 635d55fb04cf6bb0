"""List configs and registered parts, or describe one part."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names",
        nargs="*",
        metavar="KIND_OR_PART",
        help="configs, models, backbones, heads, formats and so on; or a part's name, for its arguments",
    )


def run(args: argparse.Namespace) -> None:
    from vidtoolbox import catalogue
    from vidtoolbox.cli.printing import print_table

    wanted = args.names[-1] if args.names else None
    kind = catalogue.kind_named(wanted) if wanted else None
    if wanted and not kind:
        for entry in catalogue.find(wanted):
            print(f"{entry.name} ({entry.kind}, from {entry.package})\n\n{entry.description}\n")
            if entry.arguments:
                print_table("Arguments", ["Name", "Default", "Type"], entry.arguments)
        return
    for name in [kind] if kind else catalogue.KINDS:
        rows = [(entry.name, entry.package, entry.description.partition("\n")[0]) for entry in catalogue.entries(name)]
        if rows or kind:
            print_table(name.capitalize(), ["Name", "Package", "Description"], rows)
