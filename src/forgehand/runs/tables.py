"""The store's tables. A change to them needs a new `FORMAT` and a migration."""

from sqlalchemy import Column, Float, Integer, LargeBinary, MetaData, String, Table, Text

FORMAT = 1

metadata = MetaData()

formats = Table("formats", metadata, Column("version", Integer, primary_key=True))

runs = Table(
    "runs",
    metadata,
    Column("id", String, primary_key=True),
    Column("result", Text, nullable=False),
)

transcripts = Table(
    "transcripts",
    metadata,
    Column("run_id", String, primary_key=True),
    Column("entries", LargeBinary, nullable=False),
)

answers = Table(
    "answers",
    metadata,
    Column("key", String, primary_key=True),
    Column("value", Text, nullable=False),
    Column("stored_at", Float, nullable=False, index=True),
)
