"""Reproduce the MoAlign paper's tables and figures. docs/paper.md describes the method.

    python -m benchmarks.paper DATA OUT

Each finished run is kept in OUT, so the same command takes up where it was stopped.
"""

import argparse
import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.paper_report import write_report
from benchmarks.paper_runs import PARTS, Run, Runs, folder_of, has_pictures, measure


def runs_in(part: Runs | dict[Any, Any]) -> Runs:
    return part if isinstance(part, list) else [r for p in part.values() for r in runs_in(p)]


def file_of(run: Run, out: Path) -> Path:
    """Named by all the settings, so that a changed default is measured again."""
    digest = hashlib.sha256((run.name + run.settings.model_dump_json()).encode()).hexdigest()
    return out / "runs" / f"{run.data}-{digest[:12]}.json"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="holds the data sets, or is the MMKG release")
    parser.add_argument("out", type=Path, help="for the runs, report.md and the plots")
    parser.add_argument("--only", nargs="*", choices=PARTS, help="with none, only write up")
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()

    wanted = {
        run for name in (PARTS if args.only is None else args.only) for run in runs_in(PARTS[name])
    }
    folders = {run.data: folder_of(args.data, run.data) for run in wanted}
    if missing := sorted(name for name, folder in folders.items() if not folder.is_dir()):
        if len(missing) == len(folders):
            parser.error(f"{args.data} holds none of {', '.join(missing)}")
        print(f"Left out, since {args.data} does not hold them: {', '.join(missing)}")
    (args.out / "runs").mkdir(parents=True, exist_ok=True)

    pictured = cache(has_pictures)
    for run in sorted(wanted):  # runs on one split follow each other, and share its graphs
        file = file_of(run, args.out)
        if file.exists() or run.data in missing:
            continue
        if run.needs_pictures and not pictured(folders[run.data]):
            continue
        result = measure(run, folders[run.data], args.device)
        file.with_suffix(".part").write_text(json.dumps({"run": run.name} | result, indent=1))
        file.with_suffix(".part").replace(file)
        hits, seconds = result["paper"]["hits_at_1"], result["cpu_seconds"]
        print(f"{run.name}: Hits@1 {hits:.1%}, {seconds:.0f} CPU seconds", flush=True)

    files = {run: file_of(run, args.out) for run in runs_in(PARTS)}
    write_report({r: json.loads(f.read_text()) for r, f in files.items() if f.exists()}, args.out)
    print(f"Wrote {args.out / 'report.md'}")


if __name__ == "__main__":
    main()
