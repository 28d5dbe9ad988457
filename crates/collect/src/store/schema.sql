-- Every row ends with a CRC-32 of its other values, which is checked when the store is opened.

-- The study that the folder reports on, resolved, as JSON. One row.
CREATE TABLE study (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    json TEXT NOT NULL,
    checksum INTEGER
);

-- What is known of the folder itself. One row.
CREATE TABLE folder (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    salt INTEGER NOT NULL,      -- a random number, from which the requests' seeds follow
    origin TEXT,                -- a hash of the way from here to the study's file, if it had one
    outdated INTEGER NOT NULL,  -- 1 if a later run, of a changed study, brought no reply
    checksum INTEGER
);

-- Every way in which anything was ever asked here. Rows are never deleted.
CREATE TABLE cells (
    id INTEGER PRIMARY KEY,
    identity TEXT NOT NULL,     -- JSON: the model, its address or weights, and its settings
    fingerprint TEXT NOT NULL,  -- a hash of the seed, instrument, group and prompt
    checksum INTEGER,
    UNIQUE (identity, fingerprint)
);

-- The cells that the study uses, by their names in the tables.
CREATE TABLE study_cells (
    source TEXT NOT NULL,
    condition TEXT NOT NULL,
    instrument TEXT NOT NULL,
    group_name TEXT NOT NULL,
    cell INTEGER NOT NULL REFERENCES cells,
    checksum INTEGER,
    PRIMARY KEY (source, condition, instrument, group_name)
) WITHOUT ROWID;

-- What the report needs of each file of rows, as JSON: aggregates by group, and never a row.
CREATE TABLE aggregates (
    source TEXT PRIMARY KEY,
    json TEXT NOT NULL,
    checksum INTEGER
);

-- The requests that brought replies.
CREATE TABLE requests (
    id INTEGER PRIMARY KEY,
    cell INTEGER NOT NULL REFERENCES cells,
    time TEXT NOT NULL,         -- when it was stored, in UTC
    replies INTEGER NOT NULL,
    version TEXT,               -- of the model that answered
    temperature REAL,           -- NULL where none was sent
    input_tokens INTEGER,
    cached_tokens INTEGER,
    output_tokens INTEGER,
    cost REAL,                  -- US dollars
    request_id TEXT,
    possible_cost REAL,         -- the most that it can have cost, where it came without its usage
    checksum INTEGER
);
CREATE INDEX requests_by_cell ON requests (cell);

-- Apart from `requests`, so that an analysis need not page through them.
-- No figure rests on them, so their checksums are checked only for an archive.
CREATE TABLE bodies (
    request INTEGER PRIMARY KEY REFERENCES requests,
    sent TEXT NOT NULL,
    received TEXT NOT NULL,
    checksum INTEGER
);

CREATE TABLE replies (
    cell INTEGER NOT NULL REFERENCES cells,
    draw INTEGER NOT NULL,      -- from 1
    request INTEGER NOT NULL REFERENCES requests,
    item_order TEXT NOT NULL,   -- JSON: the index of the item at each position
    text TEXT NOT NULL,
    finish TEXT NOT NULL,       -- stop, length, refusal, filter, malformed, looped or reasoning
    valid_share REAL,
    checksum INTEGER,
    PRIMARY KEY (cell, draw)
) WITHOUT ROWID;

-- Requests that were sent and have no stored reply: those in flight, and those that were lost.
CREATE TABLE journal (
    id INTEGER PRIMARY KEY,
    cell INTEGER NOT NULL REFERENCES cells,
    draws TEXT NOT NULL,        -- JSON; empty where only money is in doubt, and no reply was lost
    ceiling REAL NOT NULL,      -- the most that it can have cost, in US dollars
    checksum INTEGER
);

-- Runs that have begun and not finished. What their cells have cost since counts toward their cap.
CREATE TABLE runs (
    key TEXT PRIMARY KEY,       -- a hash of its cells, and of how many draws it wants of each
    request INTEGER NOT NULL,   -- the highest id in `requests` when it began
    entry INTEGER NOT NULL,     -- the highest id in `journal` when it began
    checksum INTEGER
);

-- Batches whose replies are not all in yet.
CREATE TABLE batches (
    token TEXT PRIMARY KEY,
    owner TEXT NOT NULL,        -- the model and its address
    submitted INTEGER,          -- Unix time; NULL while it cannot have reached the provider
    remote TEXT,                -- the provider's id, once confirmed
    checksum INTEGER
);

CREATE TABLE batch_lines (
    batch TEXT NOT NULL REFERENCES batches ON DELETE CASCADE,
    line INTEGER NOT NULL,
    cell INTEGER NOT NULL REFERENCES cells,
    draws TEXT NOT NULL,        -- JSON
    item_order TEXT NOT NULL,
    sent TEXT NOT NULL,
    temperature REAL,
    ceiling REAL,               -- the most that it can cost, in US dollars
    checksum INTEGER,
    PRIMARY KEY (batch, line)
);

INSERT INTO folder VALUES (1, random(), NULL, 0, NULL);
