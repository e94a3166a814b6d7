"""What the user asked for: which field supplies each name, and which rows to keep."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rulelearning.core.cells import label
from rulelearning.core.errors import DataError
from rulelearning.core.words import listing, suggestion
from rulelearning.data.labels import folded, squeezed

SYNONYMS = {
    "session": ("sessionid", "sessioncode", "sessionnumber"),
    "run": (),
    "period": ("round", "roundnumber", "periodnumber"),
    "subject": ("subjectid", "subjectnumber", "participant", "participantid", "participantcode", "playerid"),
    "action": ("choice", "decision"),
    "game": (),
    "role": (),
    "group": ("groupid",),
    "partner": ("partnerid",),
    "partner_action": ("partnerchoice",),
    "payoff": (),
    "count": (),
}
"""The names of the tidy table, and other headers that are taken to mean them."""

_PRIVATE = re.compile(
    r"workerid|mturk|turkid|prolific|address|ipaddr|^(player|participant)?ip$|email|participantlabel|clientname"
    r"|assignmentid"
)


def is_private(field: str) -> bool:
    """Whether a field's values may identify a person."""
    return bool(_PRIVATE.search(squeezed(field)))


def column_option(name: str, field: str = "FIELD") -> str:
    """How to name a field, in the command and in Python."""
    return f'--column {name}={field} (in Python, columns={{"{name}": "{field}"}})'


def where_option(name: str, value: str) -> str:
    return f'--where {name}={value} (in Python, where={{"{name}": "{value}"}})'


def wanted(values: Sequence[str], present: Iterable[str]) -> set[str]:
    """The folded values of a condition. "2,3" is two values, unless it is itself one of those present."""
    keys = {folded(text) for text in present}
    return {folded(part) for text in values for part in ([text] if folded(text) in keys else text.split(","))}


@dataclass(frozen=True)
class Request:
    columns: dict[str, str]
    """An empty field means that the name is not used, whatever the file holds."""
    where: dict[str, list[str]]

    @classmethod
    def of(cls, columns: Mapping[str, Any] | None, where: Mapping[str, Any] | None) -> "Request":
        for option, given in {"columns": columns, "where": where}.items():
            if given is not None and not isinstance(given, Mapping):
                raise DataError(f'{option} is {given!r:.60}. Give a mapping, such as {{"session": "Date"}}.')
        fields = {}
        for key, field in (columns or {}).items():
            if (name := label(key).lower()) not in SYNONYMS:
                way_out = suggestion(name, SYNONYMS)
                if isinstance(field, str) and field.lower() in SYNONYMS:
                    way_out = f"The file's field goes second: {column_option(field.lower(), str(key))}."
                raise DataError(f'"{key}" is not a column that is read. {way_out}')
            fields[name] = "" if field is None else "+".join(_texts(field))
        return cls(fields, {label(key): _texts(values) for key, values in (where or {}).items()})

    def headers(self) -> set[str]:
        """Squeezed names by which a header row is known."""
        named = [part for field in self.columns.values() for part in (field, *field.split("+")) if part]
        usual = [header for name, others in SYNONYMS.items() for header in (name, *others)]
        return {squeezed(header) for header in (*named, *usual, "subsession.round_number")}

    def action_headers(self) -> set[str]:
        """Squeezed names by which the action's field is known."""
        named = self.columns.get("action")
        return {squeezed(named.split("+")[0])} if named else {"action", *SYNONYMS["action"]}

    def without(self, name: str) -> "Request":
        """The request once a reader has met the condition on `name`."""
        return Request(self.columns, {key: values for key, values in self.where.items() if key != self.key(name)})

    def key(self, name: str) -> str | None:
        """The condition on `name`, as the user spelt it."""
        return name if name in self.where else next((k for k in self.where if k.lower() == name), None)

    def choose(self, name: str, present: Sequence[str], likely: Sequence[str], place: str) -> list[str]:
        """The sheets, apps or treatments to read: those that were asked for, or the only likely one."""
        if (key := self.key(name)) is None:
            if len(likely or present) == 1:
                return list(likely or present)
            raise DataError(
                f"{place} has more than one {name} that may hold the choices: {listing(likely or present)}. "
                f"Choose with {where_option(name, (likely or present)[0])}; join several with commas."
            )
        keys = wanted(self.where[key], present)
        if absent := sorted(keys - {folded(text) for text in present}):
            raise DataError(f'{place} has no {name} "{absent[0]}". {suggestion(absent[0], present)}')
        return [text for text in present if folded(text) in keys]


def _texts(given: object) -> list[str]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    texts = [label(item) for item in given] if several else [label(given)]  # type: ignore[attr-defined]
    return texts or [""]
