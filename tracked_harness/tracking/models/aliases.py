"""A registered model's versions, and moving its alias. MLflow has no compare-and-swap, so movers take turns."""

import random
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tracked_harness.errors import StoreError
from tracked_harness.record import index
from tracked_harness.text import quoted
from tracked_harness.tracking.layout.runs import iso_time
from tracked_harness.tracking.models.held_models import version_uri
from tracked_harness.tracking.records import NoSuchModel, Version
from tracked_harness.tracking.store.connection import Store
from tracked_harness.tracking.store.faults import Fault, NotFound

_TURN, _PROMOTED = "harness.moving.", "harness.promoted."
TURN_SECONDS = 10  # a turn is three requests, so one that lasts this long was killed


def versions(store: Store, name: str) -> list[Version]:
    """Oldest first. A filter cannot hold every name, so they are asked for by number."""
    try:
        model = store.ask(store.registry.get_registered_model, name)
    except NotFound:
        raise NoSuchModel(f"There is no registered model {quoted(name)} in {store.name}. Check its name.") from None
    found = []
    for number in range(1, 1 + max((int(one.version) for one in model.latest_versions or ()), default=0)):
        with suppress(NotFound):  # it was deleted
            one = store.ask(store.registry.get_model_version, name, str(number))
            created = iso_time(one.creation_timestamp)
            promoted = {key.removeprefix(_PROMOTED): at for key, at in one.tags.items() if key.startswith(_PROMOTED)}
            aliases = tuple(alias for alias, named in model.aliases.items() if int(named) == number)
            found.append(Version(version_uri(one), created, one.tags.get(index.STUDY), aliases, promoted))
    return found


def move_alias(store: Store, name: str, alias: str, expected: str | None, uri: str, note: str) -> str | None:
    """To `uri`, if it still names `expected`. Returns the version that it names afterwards."""
    registry, number = store.registry, uri.rpartition("/")[2]

    def named() -> str | None:
        held = store.ask(registry.get_registered_model, name).aliases.get(alias)
        return None if held is None else f"models:/{name}/{held}"

    with store.errors(lacking=f"EDIT on the registered model {quoted(name)}"):
        if named() != uri:
            with _turn(store, name) as deadline:
                if (now := named()) not in (expected, uri):
                    return now
                if time.time() > deadline:
                    raise StoreError("The registry answered too slowly to move the alias safely. Run promote again.")
                registry.set_registered_model_alias(name, alias, number)
        if _PROMOTED + alias not in registry.get_model_version(name, number).tags:
            registry.set_model_version_tag(name, number, _PROMOTED + alias, note)
    return uri


@contextmanager
def _turn(store: Store, name: str) -> Iterator[float]:
    """Each writes a tag and then reads them all, so of two at once, one at least sees the other and steps back."""
    registry, own, first_seen = store.registry, _TURN + uuid.uuid4().hex, dict[str, float]()
    while True:
        began = time.time()
        registry.set_registered_model_tag(name, own, "A promotion is moving an alias.")
        try:
            others = [tag for tag in registry.get_registered_model(name).tags if tag.startswith(_TURN) and tag != own]
            if not others:
                yield began + TURN_SECONDS / 2
                return
        finally:
            with suppress(Fault), store.errors():
                registry.delete_registered_model_tag(name, own)
        own = _TURN + uuid.uuid4().hex
        for tag in others:
            if time.monotonic() - first_seen.setdefault(tag, time.monotonic()) > TURN_SECONDS:
                with suppress(Fault), store.errors():
                    registry.delete_registered_model_tag(name, tag)
        time.sleep(random.SystemRandom().uniform(0.05, 0.5))


def describe_name(store: Store, name: str, heading: str, text: str) -> None:
    """Replaces the part of the description from `heading` on, and keeps what people wrote above it."""
    held = store.ask(store.registry.get_registered_model, name).description or ""
    if (wanted := f"{held.partition(heading)[0].rstrip()}\n\n{heading}{text}".lstrip()) != held:
        store.ask(store.registry.update_registered_model, name, wanted)
