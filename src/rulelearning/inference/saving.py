"""Saved fits: JSON with a format number, and never any code."""

import math
from dataclasses import asdict
from typing import Any

from rulelearning.core.errors import DataError
from rulelearning.core.files import PathLike
from rulelearning.core.records import check_kind, plain, read_object
from rulelearning.inference.estimate import Estimate, Sample

FORMAT = 1
_AS_THEY_ARE = {
    "level": str,
    "rescale": bool,
    "grid": dict,
    "own_rules": list,
    "loglik": float,
    "n_parameters": int,
    "fixed": dict,
    "on_bound": dict,
    "no_effect": dict,
    "gains": dict,
    "method": str,
    "seed": int,
    "effort": float,
    "starts": int,
    "agreed": int,
    "meanings": dict,
    "other_peaks": list,
    "version": str,
}


def to_record(estimate: Estimate) -> dict[str, Any]:
    record = {
        "kind": "fit",
        "format": FORMAT,
        "model": estimate.model_name,
        "params": estimate.values,
        "n_choices": estimate.n_choices,
        "aic": estimate.aic,
        "bic": estimate.bic,
        "limits": estimate.limits,
        **{name: getattr(estimate, name) for name in _AS_THEY_ARE},
        "data": asdict(estimate.sample),
    }
    return dict(plain(record))


def read_estimate(path: PathLike, record: dict[str, Any]) -> Estimate:
    check_kind(path, record, "fit", FORMAT)
    try:
        return Estimate(
            model_name=str(record["model"]),
            values={
                name: math.nan if value is None else float(value) for name, value in record["params"].items()
            },
            limits={
                name: (low, math.inf if high is None else high)
                for name, (low, high) in record["limits"].items()
            },
            sample=Sample(**record["data"]),
            **{name: kind(record[name]) for name, kind in _AS_THEY_ARE.items()},
        )
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise DataError(
            f"{path} is a damaged fit ({type(error).__name__}: {error}). Fit the model again."
        ) from None


def read_values(path: PathLike) -> dict[str, Any]:
    """The parameters in a flat JSON object, or in a saved fit."""
    record = read_object(path)
    return dict(read_estimate(path, record).values) if "format" in record else record
