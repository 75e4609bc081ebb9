from vinv.ledger.store import Schema

_VERSION_1 = """
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    host TEXT NOT NULL,                  -- only the host named here hands the job out
    actor TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'queued',
    epoch INTEGER NOT NULL DEFAULT 0,    -- rises with each claim; older writers are refused
    job_order BLOB NOT NULL,
    cursor BLOB,
    item TEXT NOT NULL DEFAULT '',
    crashes INTEGER NOT NULL DEFAULT 0,  -- at this item
    quarantined TEXT NOT NULL DEFAULT '[]',
    result BLOB,
    failure BLOB
);
CREATE TABLE findings (
    id TEXT PRIMARY KEY,
    revision INTEGER NOT NULL UNIQUE,    -- rises with each write, for those who follow along
    document BLOB NOT NULL
);
CREATE TABLE episodes (id TEXT PRIMARY KEY, document BLOB NOT NULL);
CREATE TABLE memories (service TEXT PRIMARY KEY, document BLOB NOT NULL);
CREATE TABLE latest_report (id INTEGER PRIMARY KEY CHECK (id = 1), document BLOB NOT NULL);
CREATE TABLE journals (id INTEGER PRIMARY KEY, journal TEXT NOT NULL, document BLOB NOT NULL);
CREATE INDEX journals_by_name ON journals (journal, id)
"""

LEDGER = Schema((_VERSION_1,), loss="past findings and the regression bank")
