"""The database under test: SQLite, or with `pytest --postgres` a real server that the tests start for themselves."""

from sqlalchemy import URL, create_engine, text

from markovface.storage.sqlite import FILE_NAME
from markovface.storage.tables import metadata

cluster = None


def storage(folder):
    """The settings for a database that goes with this folder."""
    return {"data_dir": folder} | ({"database_url": cluster.url(folder), **cluster.settings} if cluster else {})


def engine(folder):
    if cluster:
        return create_engine(cluster.url(folder).replace("postgresql:", "postgresql+psycopg:"))
    return create_engine(URL.create("sqlite", database=str(folder / FILE_NAME)))


def sql(folder, statement):
    with (database := engine(folder)).begin() as connection:
        result = connection.execute(text(statement))
        rows = [tuple(row) for row in result] if result.returns_rows else None
    database.dispose()
    return rows


def count(folder, table):
    """Without the blank rows that SQLite keeps of a write-once table."""
    column = next(column.name for column in metadata.tables[table].c if column.name != "key")
    return sql(folder, f"SELECT count({column}) FROM {table}")[0][0]
