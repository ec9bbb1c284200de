"""Run the benchmarks and print one Markdown table for each."""

import argparse
import importlib
import pkgutil
from pathlib import Path

from benchmarks.harness import Options

HERE = Path(__file__).parent
GROUPS = ("speed", "studies")


def main() -> None:
    known = [f"{g}.{m.name}" for g in GROUPS for m in pkgutil.iter_modules([str(HERE / g)])]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", default=["speed"], help=f"groups, or any of {', '.join(known)}")
    parser.add_argument("--quick", action="store_true", help="small sizes, to see that it works")
    parser.add_argument("--data", type=Path, help="a folder of public data sets")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {*known, *GROUPS}:
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    options = Options(arguments.quick, arguments.data)
    for name in known:
        if {name, name.partition(".")[0]} & set(arguments.names):
            print(f"\n### {name}\n\n| What | Result | Beside |\n| --- | --- | --- |", flush=True)
            for row in importlib.import_module(f"benchmarks.{name}").run(options):
                value = f"{row.value:,.0f}" if abs(row.value) >= 1000 else f"{row.value:.3g}"
                print(f"| {row.what} | {value} {row.unit} | {row.note} |", flush=True)


if __name__ == "__main__":
    main()
