"""Each user's taught words, and the sounds last heard from them, as opaque bytes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from voxkernel.store import erasure
from voxkernel.store.database import NoStore, Store
from voxkernel.store.schema import recent_sounds, vocabularies


@dataclass(frozen=True)
class Vocabularies:
    """Each call is a transaction of its own. Only `update` creates a store; a missing one reads as empty."""

    store: Store

    def get(self, user: str) -> bytes | None:
        try:
            with self.store.reading() as connection:
                return find(connection, user)
        except NoStore:
            return None

    def update(self, user: str, change: Callable[[bytes | None], bytes]) -> bytes:
        """Store `change(current)` and return it.

        `change` runs outside any lock, so it may be slow. If somebody else wrote meanwhile, it runs
        again on what they wrote. If it raises, nothing is stored.
        """
        while True:
            current = self.get(user)
            changed = change(current)
            with self.store.erasing(create=True) as connection:
                if find(connection, user) == current:
                    put(connection, user, changed)
                    return changed

    def recent(self, user: str) -> bytes | None:
        try:
            with self.store.reading() as connection:
                return _recent(connection, user)
        except NoStore:
            return None

    def update_recent(self, user: str, change: Callable[[bytes | None], bytes | None]) -> None:
        """Store `change(current)`, or erase them if that is None. Nothing is kept for a user who is gone."""
        with self.store.erasing() as connection:
            changed = change(_recent(connection, user))
            connection.execute(recent_sounds.delete().where(recent_sounds.c.name == user))
            if changed is not None and user in users(connection):
                connection.execute(recent_sounds.insert(), {"name": user, "sounds": changed})

    def delete(self, user: str) -> bool:
        """Erase a user's vocabulary. False if there was none."""
        try:
            with self.store.erasing() as connection:
                return delete(connection, [user])
        except NoStore:
            return False

    def users(self) -> list[str]:
        try:
            with self.store.reading() as connection:
                return users(connection)
        except NoStore:
            return []


def users(connection: sa.Connection) -> list[str]:
    return sorted(connection.scalars(sa.select(vocabularies.c.name)))


def find(connection: sa.Connection, user: str) -> bytes | None:
    query = sa.select(vocabularies.c.vocabulary).where(vocabularies.c.name == user)
    return connection.scalars(query).first()


def delete(connection: sa.Connection, users: Iterable[str]) -> bool:
    """Whether any of them had words. Call it inside `Store.erasing`."""
    names, found = list(users), 0
    for table in vocabularies, recent_sounds:
        found += sum(connection.execute(table.delete().where(table.c.name == x)).rowcount for x in names)
        if found:
            erasure.rewrite(connection, table)
    return bool(found)


def _recent(connection: sa.Connection, user: str) -> bytes | None:
    return connection.scalars(sa.select(recent_sounds.c.sounds).where(recent_sounds.c.name == user)).first()


def put(connection: sa.Connection, user: str, vocabulary: bytes) -> None:
    values = {"vocabulary": vocabulary}
    if not connection.execute(vocabularies.update().where(vocabularies.c.name == user), values).rowcount:
        connection.execute(vocabularies.insert(), {"name": user, **values})
