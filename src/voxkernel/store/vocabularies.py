"""Each user's taught words, as opaque bytes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from voxkernel.store import erasure
from voxkernel.store.database import NoStore, Store
from voxkernel.store.schema import vocabularies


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
    found = sum(
        connection.execute(vocabularies.delete().where(vocabularies.c.name == x)).rowcount for x in users
    )
    if found:
        erasure.rewrite(connection, vocabularies)
    return bool(found)


def put(connection: sa.Connection, user: str, vocabulary: bytes) -> None:
    values = {"vocabulary": vocabulary}
    if not connection.execute(vocabularies.update().where(vocabularies.c.name == user), values).rowcount:
        connection.execute(vocabularies.insert(), {"name": user, **values})
