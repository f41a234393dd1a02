"""What each command does. Each imports only what it needs."""

import json
import sys
import tempfile
from argparse import Namespace
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from cellpde.config import Settings, parse_overrides, read_settings
from cellpde.errors import CellpdeError
from cellpde.timing import SECONDS, timed


def run(arguments: Namespace, options: dict[str, str], words: list[str]) -> None:
    if unknown := [word for word in words if word.startswith("-")]:
        raise CellpdeError(f"unknown option {unknown[0]}; see `cellpde {arguments.command} --help`")
    base = {"preset": "paper"} if arguments.command == "patience" else {}
    settings = Settings.build(base, *map(read_settings, arguments.config), options, parse_overrides(words))
    globals()[f"_{arguments.command}"](arguments, settings)
    if getattr(arguments, "timings", False):
        print("Seconds:", json.dumps({kind: round(spent, 2) for kind, spent in SECONDS.items()}))


def _fit(arguments: Namespace, settings: Settings) -> None:
    with timed("start-up"):
        from cellpde.pipeline import fit

    print(fit(arguments.data, settings, arguments.out, arguments.overwrite))
    print(f"\nReport: {arguments.out / 'report.html'}")


def _inspect(arguments: Namespace, settings: Settings) -> None:
    from cellpde.data.inspection import describe, summary
    from cellpde.data.read import read_wells

    wells = read_wells(arguments.data, settings.data)
    print(json.dumps(summary(wells)) if arguments.json else describe(wells), flush=True)
    if arguments.picture or not arguments.json:
        from cellpde.report.maps import preview

        picture: Path = arguments.picture or Path(tempfile.mkdtemp(prefix="cellpde-"), "inspect.png")
        if picture.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise CellpdeError(f"{picture}: --picture takes a .png, .svg or .pdf file")
        preview(wells).savefig(picture)
        print(f"\nPicture: {picture}", file=sys.stderr if arguments.json else sys.stdout)


def _predict(arguments: Namespace, settings: Settings) -> None:
    import pandas as pd

    from cellpde.data.read import read_wells
    from cellpde.evaluation.predict import predict
    from cellpde.report.tables import write_csv
    from cellpde.result import Result

    _check_new(arguments)
    result = Result.load(arguments.result)
    replicates = result.replicates if arguments.replicate is None else [result[arguments.replicate]]
    starts: list[Any] = read_wells(arguments.start, settings.data) if arguments.start else [None]
    if arguments.start and len(replicates) > 1:
        raise CellpdeError("--start needs --replicate, to say whose laws to use")
    tables = {}
    for replicate, start in ((replicate, start) for replicate in replicates for start in starts):
        prediction, name = predict(replicate, arguments.hours, arguments.frame, start), (start or replicate).name
        tables[name] = prediction.counts
        shown = prediction.counts.set_index((24 * prediction.counts["t"]).round(2).rename("hours")).drop(columns="t")
        print(f"{name}: cells, with their 90% band", shown.to_string(float_format="%.0f"), sep="\n")
        print(*(f"Warning: {note}\n" for note in prediction.notes), sep="")
    if arguments.out:
        write_csv(pd.concat(tables, names=["name"]).reset_index(0), arguments.out)


def _sweep(arguments: Namespace, settings: Settings) -> None:
    from cellpde.studies.sweep import sweep

    print(sweep(arguments.data, settings, arguments.out, arguments.trials))


def _patience(arguments: Namespace, settings: Settings) -> None:
    from cellpde.studies.patience import study_patience

    print(study_patience(arguments.data, settings, arguments.out, arguments.patiences.split(","), arguments.overwrite))


def _simulate(arguments: Namespace, settings: Settings) -> None:
    from cellpde.data.simulate import Scenario
    from cellpde.data.simulated_files import write_simulated

    _check_new(arguments)
    if not 1 <= arguments.wells <= 1000:
        raise CellpdeError("--wells takes 1 to 1000")
    given = {field.name: getattr(arguments, field.name) for field in fields(Scenario) if field.name in arguments}
    control = Scenario(**given)
    conditions = {"": control}
    if arguments.drug:
        drug = replace(control, motility=arguments.drug[0], proliferation=arguments.drug[1])
        conditions = {"control": control, "drug": drug}
    plan = [(condition, number) for condition in conditions for number in range(1, arguments.wells + 1)]
    wells = [
        replace(conditions[condition], seed=10_000 * settings.seed + index).simulate(
            f"{condition or 'well'}_{number}", condition
        )
        for index, (condition, number) in enumerate(plan)
    ]
    write_simulated(wells, arguments.out)
    print(f"Wrote {len(wells)} simulated well{'s' * (len(wells) > 1)} to {arguments.out}")


def _ui(arguments: Namespace, settings: Settings) -> None:
    from cellpde.tracking.store import serve

    serve(settings.tracking, arguments.port)


def _track(arguments: Namespace, settings: Settings) -> None:
    from cellpde.pipeline import publish
    from cellpde.result import Result

    result = Result.load(arguments.result)
    with tempfile.TemporaryDirectory() as folder:
        if not publish(result, settings.changed(result.settings), Path(folder)):
            raise CellpdeError(f"{arguments.result}: was not recorded")


def _settings(_: Namespace, settings: Settings) -> None:
    print(
        *(f"{key}={json.dumps(value)}".replace('="', "=").rstrip('"') for key, value in settings.flat().items()),
        sep="\n",
    )


def _stage(arguments: Namespace, _: Settings) -> None:
    from cellpde import stages

    stages.run(arguments.stage)


def _check_new(arguments: Namespace) -> None:
    if arguments.out and arguments.out.exists() and not arguments.overwrite:
        raise CellpdeError(f"{arguments.out}: exists; add --overwrite to replace it, or choose another --out")
