from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import create_engine

from cellpde.database import unsynced


def test_commits_wait_for_the_disk_again_afterwards_and_on_other_threads():
    def waits():
        with engine.connect() as connection:
            return bool(connection.exec_driver_sql("PRAGMA synchronous").scalar())

    engine = create_engine("sqlite:///store.db")
    with unsynced(), ThreadPoolExecutor(1) as other:
        assert [waits(), other.submit(waits).result(), waits()] == [False, True, False]
    assert waits()
    engine.dispose()
