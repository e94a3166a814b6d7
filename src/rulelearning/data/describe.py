"""What `check` says about an experiment, and the line or two that `fit` says."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from rulelearning.core.arrays import Floats
from rulelearning.core.errors import DataError, listing
from rulelearning.data.experiment import MISSING, Experiment
from rulelearning.data.reading import counted
from rulelearning.games.game import Game
from rulelearning.games.side import Side

if TYPE_CHECKING:
    from rulelearning.data.read import Source
    from rulelearning.games.files import GamesLike

SHOWN_GAMES = 8
"""The text describes this many games; the dictionary has them all."""
_SEEN = {
    "session": "their whole session's choices",
    "group": "their group's choices",
    "partner": "their partner's choice",
}


@dataclass(frozen=True, repr=False)
class Description:
    """Prints as text; `to_dict` gives the same for JSON."""

    data: Experiment
    has_games: bool = True
    """False where the choices were read without games, so that their sides are stand-ins."""

    def __repr__(self) -> str:
        data, reading = self.data, self.data.reading
        lines = [f"{listing(reading.files, 4) or 'Choices'}{f' ({reading.format})' if reading.format else ''}"]
        items = {
            "size": data.size,
            "columns": ", ".join(name if name == field else f"{name} = {field}" for name, field in reading.columns),
            "where": ", ".join(f"{name} = {values}" for name, values in reading.where),
            "left out": ", ".join(_left_out(data, zeros=True)),
            "gaps": ", ".join(_gaps(data, zeros=True)),
            "feedback": seen(data),
        }
        for name, text in [*items.items(), *(("note", note) for note in self.notes)]:
            lines += textwrap.wrap(
                text, 110, initial_indent=f"  {name:10}", subsequent_indent=" " * 12, break_on_hyphens=False
            )
        chosen = _chosen(data)
        for game in list(data.games.values())[:SHOWN_GAMES]:
            lines += [
                "",
                repr(game) if self.has_games else f"Actions found{f' in game {game.name}' * (game.name != '?')}",
            ]
            for side in game.sides:
                lines += _side_lines(side, self._facts(side, chosen))
        if len(data.games) > SHOWN_GAMES:
            lines += ["", f"And {counted(len(data.games) - SHOWN_GAMES, 'more game')}, which --json lists."]
        return "\n".join(lines)

    @property
    def notes(self) -> list[str]:
        reading = self.data.reading
        if self.has_games:
            return [*reading.notes, *reading.warnings, *rescaling_notes(self.data)]
        return [
            *reading.notes,
            *reading.warnings,
            "No games were given. A fit needs them: --games FILE (in Python, games=).",
        ]

    def to_dict(self) -> dict[str, Any]:
        data, chosen = self.data, _chosen(self.data)
        return asdict(data.reading) | {
            "files": list(data.reading.files),
            "columns": dict(data.reading.columns),
            "where": dict(data.reading.where),
            "missing": data.n_missing,
            "drop_outs": data.n_drop_outs,
            "notes": self.notes,
            "warnings": list(data.reading.warnings),
            "n_sessions": data.n_sessions,
            "n_subjects": None if data.anonymous else len(data.subjects),
            "n_periods": int(data.n_periods.max()),
            "n_choices": data.n_choices,
            "feedback": data.feedback,
            "digest": data.digest if self.has_games else None,
            "games": [self._facts(side, chosen) for game in data.games.values() for side in game.sides],
        }

    def _facts(self, side: Side, chosen: dict[Side, list[int]]) -> dict[str, Any]:
        facts: dict[str, Any] = {
            "game": side.game,
            "role": side.role,
            "actions": list(side.actions),
            "chosen": chosen.get(side, [0] * len(side.actions)),
        }
        if not self.has_games:
            return facts
        facts |= {
            "payoffs": side.matrix.tolist(),
            "players": side.players,
            "statistic": side.statistic,
            "regions": side.regions.tolist(),
            "cooperative": side.rescaled().cooperative.tolist(),
            "nash_is_stated": side.stated_nash is not None,
            "nash": None if side.stated_nash is None else side.stated_nash.tolist(),
            "equilibria": None,
        }
        try:
            return facts | {"equilibria": side.equilibria.tolist(), "nash": side.other.nash.tolist()}
        except DataError as error:
            return facts | ({"problem": str(error)} if side.stated_nash is None else {})


def check(
    source: Source,
    games: GamesLike | None = None,
    *,
    columns: Mapping[str, Any] | None = None,
    feedback: str | None = None,
    where: Mapping[str, Any] | None = None,
) -> Description:
    """Say how `read` takes these arguments. It needs neither the games nor the feedback."""
    from rulelearning.data.read import assemble
    from rulelearning.data.readers.request import Request

    return Description(*assemble(source, games, Request.of(columns, where), feedback, need_games=False))


def brief(data: Experiment, *, rescale: bool = True) -> str:
    """What a fit's reader must know of the data: a line on gaps and feedback, then any warnings."""
    left_out = _left_out(data, zeros=False)
    facts = [f"Left out: {', '.join(left_out)}."] if left_out else []
    if gaps := _gaps(data, zeros=False):
        facts.append(f"{', '.join(gaps)}.")
    warnings = [*data.reading.warnings, *(rescaling_notes(data) if rescale else [])]
    return "\n".join([" ".join([*facts, seen(data)]), *warnings])


def seen(data: Experiment) -> str:
    """Whose choices subjects are taken to have seen or, if that is open, how to say."""
    if data.feedback is not None:
        return f"Subjects are taken to have seen {_SEEN[data.feedback]}."
    options = ["session"] + ["group"] * (data.group is not None)
    if data.partner is not None or data.partner_action is not None or _in_pairs(data):
        options.append("partner")
    return (
        "Subjects met in groups or pairs, and no file records whose choices they were shown. A fit needs "
        f'--feedback {" or ".join(options)} (in Python, feedback="{options[-1]}").'
    )


def rescaling_notes(data: Experiment) -> list[str]:
    """Games that differ only by a shift or a stretch, which rescaling hides."""
    alike: dict[tuple[Any, ...], list[Game]] = {}
    for game in data.games.values():
        key = [(side.players, side.statistic, *_print(side.rescaled().matrix.round(7))) for side in game.sides]
        alike.setdefault(tuple(key), []).append(game)
    return [
        f"Rescaling to 0–100 makes games {listing(game.name for game in games)} the same. To keep their "
        "difference, fit with --no-rescale (in Python, rescale=False)."
        for games in alike.values()
        if len({tuple(_print(side.matrix) for side in game.sides) for game in games}) > 1
    ]


def _print(matrix: Floats) -> tuple[int, bytes]:
    return len(matrix), (matrix + 0.0).tobytes()


def _in_pairs(data: Experiment) -> bool:
    if data.group is None:
        return False
    cell = np.arange(len(data.group)) - data.slot_positions() + data.group
    return bool(np.bincount(cell[data.group != MISSING]).max(initial=0) == 2)


def _left_out(data: Experiment, *, zeros: bool) -> list[str]:
    reading = data.reading
    always = {"unused slot": reading.unused_slots, "bot": reading.bots}
    others = {
        "unplayed period": reading.unplayed_periods,
        "repeated row": reading.duplicates,
        "filtered row": reading.filtered,
    }
    return [counted(n, noun) for noun, n in (always | others).items() if n or (zeros and noun in always)]


def _gaps(data: Experiment, *, zeros: bool) -> list[str]:
    gaps = {"missing choice": data.n_missing, "drop-out": data.n_drop_outs}
    return [counted(n, noun) for noun, n in gaps.items() if n or zeros]


def _chosen(data: Experiment) -> dict[Side, list[int]]:
    """How often each side's actions were chosen."""
    width = max(len(side.actions) for side in data.sides)
    cells = (data.side.astype(np.int64) * width + data.action)[data.action != MISSING]
    counts = np.bincount(cells, minlength=width * len(data.sides)).reshape(-1, width)
    return {side: row[: len(side.actions)].tolist() for side, row in zip(data.sides, counts, strict=True)}


def _side_lines(side: Side, facts: dict[str, Any]) -> list[str]:
    def shares(values: list[float], form: str = ".4g") -> str:
        return listing((f"{a}: {x:{form}}" for a, x in zip(side.actions, values, strict=True) if x), 16) or "none"

    def play(values: list[float]) -> str:
        return side.actions[values.index(1)] if 1 in values else f"({shares(values)})"

    items = {"chosen": shares(facts["chosen"], "d")}
    if facts.get("equilibria"):
        items["equilibria"] = listing(map(play, facts["equilibria"]))
    if "nash" in facts:
        items["Nash prior"] = facts.get("problem") or shares(facts["nash"]) + " (stated)" * facts["nash_is_stated"]
        items["best-reply regions"] = shares(facts["regions"], ".3g")
        items["cooperative"] = play(facts["cooperative"])
    role = "" if side.role is None else f"{side.role}: "
    return [f"  {role + name:{len(role) + 20}}{text}" for name, text in items.items()]
