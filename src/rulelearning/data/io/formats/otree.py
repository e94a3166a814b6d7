"""oTree's exports: one app with a row for each player and round, or all apps with a row for each player."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from rulelearning.core.errors import DataError
from rulelearning.core.words import listing
from rulelearning.data.io.request import Request, column_option
from rulelearning.data.io.table import Table
from rulelearning.data.labels import BLANKS, Column, squeezed

_WIDE = re.compile(r"(.+)\.([0-9]{1,6})\.((?:player|group|subsession)\..+)", re.IGNORECASE)
_KEYS = {
    "session": ("session.code",),
    "subject": ("participant.code",),
    "period": ("subsession.round_number",),
    "group": ("group.id_in_subsession", "group.id"),
    "payoff": ("player.payoff",),
    "bot": ("participant._is_bot",),
    "demo": ("session.is_demo", "session.special_category"),
    "excluded": ("participant.exclude_from_data_analysis",),
}
_BUILT_IN = ("id_in_group", "id_in_subsession", "round_number", "payoff", "role")


def adapted(table: Table) -> Table:
    """An oTree export with a row for each player and round, and its keys; any other table as it is."""
    header = {text.lower() for text in table.header}
    if "participant.code" not in header or header >= {"session", "run", "period", "action"}:  # or a saved table
        return table
    if any(map(_WIDE.fullmatch, header)):
        table = _long(table)
    elif "subsession.round_number" in header:
        # Read beside a wide export, a per-app one needs no choice of app.
        request = table.request if "app" in header else table.request.without("app")
        table = replace(table, format="oTree", request=request)
    else:
        return table
    spelt = {text.lower(): text for text in table.header}
    keys = {name: spelt[field] for name, fields in _KEYS.items() for field in fields[::-1] if field in spelt}
    return replace(table, keys=keys | (table.keys or {}))


def _long(table: Table) -> Table:
    """Stack the rounds of the chosen apps. Several apps become runs, in the order of their columns."""
    apps: dict[str, dict[int, dict[str, int]]] = {}
    shared = {}
    for position, text in enumerate(table.header):
        if match := _WIDE.fullmatch(text):
            apps.setdefault(match[1], {}).setdefault(int(match[2]), {})[match[3]] = position
        else:
            shared[text] = position
    request = _without_apps(table.request, list(apps))
    chosen = request.choose("app", list(apps), _likely(table, apps, request), table.source)
    for app in apps:
        if app not in chosen and len(apps[app]) == 1:  # A questionnaire describes the participant in every round.
            shared |= {
                table.header[position]: position for fields in apps[app].values() for position in fields.values()
            }
    pieces = []
    for run, app in enumerate(chosen, 1):
        for number, fields in apps[app].items():
            fields = shared | fields
            piece = table.cells.iloc[:, list(fields.values())].set_axis(list(fields), axis=1).astype(object)
            piece["subsession.round_number"], piece["app"] = number, f"{run} {app}"
            pieces.append(piece)
    cells = pd.concat(pieces, ignore_index=True)
    # Blank lines must stay blank, though each has just been given a round.
    code = next(text for text in shared if text.lower() == "participant.code")
    filled = ~np.tile(table.column([code]).blank(), len(pieces))
    return replace(
        table,
        format="oTree wide",
        cells=cells[filled],
        lines=np.tile(table.lines, len(pieces))[filled],
        request=request.without("app"),
        keys={"run": "app"} if len(chosen) > 1 else {},
        notes=[*table.notes, f"Of the apps {listing(apps)}, the choices are those of {listing(chosen)}."],
    )


def _without_apps(request: Request, apps: list[str]) -> Request:
    """Take "app.player.field" and "app.1.player.field" to name both the app and the field."""
    prefix = re.compile(rf"(?:^|(?<=\+))({'|'.join(map(re.escape, apps))})\.(?:[0-9]+\.)?")
    named = [app for field in request.columns.values() for app in prefix.findall(field)]
    columns = {name: prefix.sub("", field) for name, field in request.columns.items()}
    return Request(columns, ({"app": named[:1]} if named and not request.key("app") else {}) | request.where)


def _likely(table: Table, apps: dict[str, dict[int, dict[str, int]]], request: Request) -> list[str]:
    """The apps in which somebody filled in the action's field."""
    named, names = request.columns.get("action"), request.action_headers()

    def filled(app: str, keys: set[str] | None) -> list[str]:
        found: dict[str, None] = {}
        for fields in apps[app].values():
            for field, position in fields.items():
                short = field.split(".", 1)[1]
                fits = short.lower() not in _BUILT_IN if keys is None else keys & {squeezed(field), squeezed(short)}
                if fits and field not in found and not Column.of(table.stored(position)).among(BLANKS).all():
                    found[field] = None
        return list(found)

    likely = [app for app in apps if filled(app, names)]
    if not likely and not request.key("app"):
        offered = [f"{app}.{field}" for app in apps for field in filled(app, None)]
        raise DataError(
            f'{table.source}: no app has choices in a field "{named or "action"}". Name the field with '
            f"{column_option('action')}. Candidates: {listing(offered, 60) or 'none'}."
        )
    return likely
