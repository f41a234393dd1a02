from sqlalchemy import create_engine

from cellpde.database import sqlite_store

OFF, FULL = 0, 2


def test_only_the_passing_copy_of_a_new_store_does_not_wait_for_the_disk(tmp_path):
    def waits(url):
        with create_engine(url).connect() as connection:
            return connection.exec_driver_sql("PRAGMA synchronous").scalar()

    def build(url):
        seen.extend([waits(url), waits(f"sqlite:///{tmp_path}/other.db")])

    seen = []
    assert waits(sqlite_store(tmp_path / "store.db", build, "runs")) == FULL
    assert seen == [OFF, FULL]
