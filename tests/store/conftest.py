import os
import secrets

import pytest
import sqlalchemy as sa

from voxkernel.store import models, profiles
from voxkernel.store.database import Store


@pytest.fixture
def postgres_location(unavailable):
    """An empty schema of its own, in the database that VOXKERNEL_TEST_POSTGRES names."""
    if not os.environ.get("VOXKERNEL_TEST_POSTGRES"):
        unavailable("VOXKERNEL_TEST_POSTGRES does not name a PostgreSQL database")
    url = sa.make_url(os.environ["VOXKERNEL_TEST_POSTGRES"])
    schema = f"test_{secrets.token_hex(6)}"
    engine = sa.create_engine(url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE SCHEMA {schema}")
        own = url.update_query_dict({"options": f"-csearch_path={schema}", "application_name": schema})
        yield own.render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP SCHEMA {schema} CASCADE")
    engine.dispose()


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "new folder" / "store.db")
    return request.getfixturevalue("postgres_location")


@pytest.fixture
def store(location):
    store = Store(location)
    yield store
    store.close()


@pytest.fixture
def version():
    def make(number, cause="enroll", model="m1"):
        return profiles.Version(
            number=number,
            system="speaker",
            cause=cause,
            time=1.5,
            score=None,
            files=1,
            speech_seconds=9.0,
            model=model,
        )

    return make


@pytest.fixture
def add_person(version):
    def add(connection, name, voiceprint=b"voice", model="m1"):
        if model not in models.entries(connection):
            models.put(connection, model, f"model {model}", b"weights")
        profile_id = profiles.start(connection, name)
        profiles.add_version(connection, profile_id, version(1, model=model), voiceprint)
        return profile_id

    return add
