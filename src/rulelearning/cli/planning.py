"""The commands that take a design: simulate, power and recover."""

import hashlib
import os
import shlex
import tomllib
from argparse import Namespace
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from rulelearning.api import studies
from rulelearning.api.model import Model
from rulelearning.cli.modelling import Modeller, only
from rulelearning.cli.output import Output, check_writable
from rulelearning.cli.running import checkpoint, workers
from rulelearning.core import sheets
from rulelearning.core.errors import DataError, ModelError
from rulelearning.core.files import PathLike, write_whole
from rulelearning.core.records import read_object
from rulelearning.core.words import suggestion
from rulelearning.data import papers
from rulelearning.data.design import Design
from rulelearning.games.files import USUAL_NAME, games_toml, read_games
from rulelearning.games.game import Game
from rulelearning.inference import saving
from rulelearning.models.catalogue import DEFAULT
from rulelearning.models.likelihood import at_level
from rulelearning.report import formats
from rulelearning.report.studies import frame_table
from rulelearning.rules.evidence import Grid


class _Assumed(NamedTuple):
    """What a --params stands for."""

    values: Mapping[str, Any]
    args: Namespace
    """The command's options, over those that gave the values their meaning."""
    model: str

    @classmethod
    def of(cls, args: Namespace, source: str, model: str) -> "_Assumed":
        if source in papers.ESTIMATES and not os.path.isfile(source):
            return cls(papers.estimates(source), args, model or source.partition(":")[0])
        if not os.path.exists(source):
            raise DataError(
                f"There is no file {source}. Give a JSON file, or published estimates. "
                f"{suggestion(source, papers.ESTIMATES)}"
            )
        if "format" not in (record := read_object(source)):
            return cls(record, args, model or DEFAULT)
        fit = saving.read_estimate(source, record)
        options = {
            "rescale": args.rescale and fit.rescale,
            "level": args.level or ("individual" if fit.level == "individual" else None),
            "grid": list((fit.grid | dict(args.grid)).items()),
        }
        return cls(fit.values, Namespace(**vars(args) | options), model or fit.model_name)

    @classmethod
    def one(cls, args: Namespace) -> "_Assumed":
        return cls.of(args, only("--params", args.params, ""), only("-m", args.models, ""))


def simulate(args: Namespace) -> Output:
    design, assumed = Design.load(args.design, args.games), _Assumed.one(args)
    model = Model(Modeller(assumed.args, [assumed.model])(assumed.model))
    usual = Path(args.output).parent / USUAL_NAME
    check_writable(args.output, [*_input_files(args), usual])
    data = model.simulate(design, assumed.values, seed=args.seed, jobs=args.jobs)
    games, level = _write_games(data.games, usual), at_level(model.spec, data).level
    data.save(args.output)

    words = ["rulelearning", "fit", args.output, "-m", model.name, "--feedback", str(data.feedback)]
    words += ["--games", str(games)] * (games != usual)
    words += ["--level", str(level)] * bool(model.spec.level) + ["--no-rescale"] * (not model.spec.rescale)
    if model.spec.types[0].grid != Grid():
        words += ["--grid", ",".join(f"{name}={value:g}" for name, value in assumed.args.grid)]
    command = shlex.join([*words, *(word for path in args.rules for word in ("--rules", path))])
    lines = [
        f"Wrote simulated choices to {args.output}: {data.size}.",
        f"They come from {model.name} at the {level} level, with seed {args.seed}. Their games are in {games}"
        + ("." if games == usual else f", since {usual} holds others."),
        f"To fit them: {command}",
    ]
    record = {"simulated": True, "choices": args.output, "games": str(games), "model": model.name}
    record |= {"level": level, "seed": args.seed, "feedback": data.feedback, "n_choices": data.n_choices}
    return Output("\n".join(lines), record | {"command": command})


def _write_games(games: Mapping[str, Game], usual: Path) -> Path:
    """Where `fit` finds these games: the usual file, unless that holds others."""

    def among(others: Mapping[str, Game]) -> bool:
        return games_toml(games) == games_toml({name: others[name] for name in games if name in others})

    # A games.toml hides the papers' games from the designs beside it, so it gets all of them.
    content = games_toml(published if among(published := papers.games()) else games)
    if not os.path.lexists(usual):
        write_whole(usual, content)
    with suppress(DataError):
        if among(read_games(usual)):
            return usual
    other = usual.with_name(f"games-{hashlib.sha256(content.encode()).hexdigest()[:8]}.toml")
    write_whole(other, content)
    return other


def power(args: Namespace) -> Output:
    design, assumed = Design.load(args.design, args.games), _Assumed.one(args)
    modeller = Modeller(assumed.args, [assumed.model, args.null or ""])
    spec = modeller(assumed.model)
    null = None if args.null is None else modeller.null(args.null, spec)
    check_writable(args.checkpoint, _input_files(args))
    with workers(args) as options:
        result = studies.power(
            design,
            Model(spec),
            assumed.values,
            null=null if isinstance(null, str | None) else Model(null),
            sessions=args.sessions,
            replicates=args.replicates,
            alpha=args.alpha,
            checkpoint=checkpoint(args),
            **options,
        )
    return Output(str(result), result.to_dict())


def recover(args: Namespace) -> Output:
    if len(args.params) < 2 or len(args.models) not in (0, len(args.params)):
        raise ModelError(
            f"There are {len(args.models)} -m and {len(args.params)} --params. "
            "Give two models or more, each as -m MODEL --params FILE."
        )
    design, names = Design.load(args.design, args.games), args.models or [""] * len(args.params)
    rivals = [_Assumed.of(args, source, name) for source, name in zip(args.params, names, strict=True)]
    names = [rival.model for rival in rivals]
    candidates = {Model(Modeller(rival.args, names)(rival.model)): rival.values for rival in rivals}
    check_writable(args.checkpoint, _input_files(args))
    with workers(args) as options:
        table = studies.model_recovery(
            design,
            candidates,
            replicates=args.replicates,
            criterion=args.criterion,
            checkpoint=checkpoint(args),
            **options,
        )
    return Output(formats.text(frame_table(table)), {**table.attrs, "wins": table.to_dict("index")})


def _input_files(args: Namespace) -> list[PathLike]:
    """The files of a command whose design has been loaded."""
    files, design = [*args.params, *args.rules], Path(args.design)
    if args.games:
        return [*files, design, args.games]
    if not design.is_file():
        return files
    games = tomllib.loads(sheets.decode(sheets.read_bytes(design), args.design)).get("games")
    return [*files, design, design.parent / (games if isinstance(games, str) else USUAL_NAME)]
