"""The two errors that users see. A message names the place, the value and the way out."""


class DataError(ValueError):
    """Choices, games, a design or a saved file that cannot be used as they are."""


class ModelError(ValueError):
    """A model, rule, parameter or option that cannot be used as it is."""


def expect(given: object, kinds: type | tuple[type, ...], wanted: str) -> None:
    if not isinstance(given, kinds):
        raise ModelError(f"A {type(given).__name__} was given. Give {wanted}.")
