-- The study that the folder reports on, resolved, as JSON. One row.
CREATE TABLE study (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    json TEXT NOT NULL
);

-- Every way in which anything was ever asked here. Rows are never deleted.
CREATE TABLE cells (
    id INTEGER PRIMARY KEY,
    identity TEXT NOT NULL,     -- JSON: the model, its address or weights, and its settings
    fingerprint TEXT NOT NULL,  -- a hash of the seed, instrument, group and prompt
    UNIQUE (identity, fingerprint)
);

-- The cells that the study uses, by their names in the tables.
CREATE TABLE study_cells (
    source TEXT NOT NULL,
    condition TEXT NOT NULL,
    instrument TEXT NOT NULL,
    group_name TEXT NOT NULL,
    cell INTEGER NOT NULL REFERENCES cells,
    PRIMARY KEY (source, condition, instrument, group_name)
) WITHOUT ROWID;

-- What the report needs of each file of rows, as JSON: aggregates by group, and never a row.
CREATE TABLE aggregates (
    source TEXT PRIMARY KEY,
    json TEXT NOT NULL
);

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
    request_id TEXT
);
CREATE INDEX requests_by_cell ON requests (cell);

-- Apart from `requests`, so that an analysis need not page through them.
CREATE TABLE bodies (
    request INTEGER PRIMARY KEY REFERENCES requests,
    sent TEXT NOT NULL,
    received TEXT NOT NULL
);

CREATE TABLE replies (
    cell INTEGER NOT NULL REFERENCES cells,
    draw INTEGER NOT NULL,      -- from 1
    request INTEGER NOT NULL REFERENCES requests,
    item_order TEXT NOT NULL,   -- JSON: the index of the item at each position
    text TEXT NOT NULL,
    finish TEXT NOT NULL,       -- stop, length, refusal, filter or malformed
    valid_share REAL,
    PRIMARY KEY (cell, draw)
) WITHOUT ROWID;

-- Batches whose replies are not all in yet.
CREATE TABLE batches (
    token TEXT PRIMARY KEY,
    owner TEXT NOT NULL,        -- the model and its address
    submitted INTEGER,          -- Unix time; NULL while it cannot have reached the provider
    remote TEXT                 -- the provider's id, once confirmed
);

CREATE TABLE batch_lines (
    batch TEXT NOT NULL REFERENCES batches ON DELETE CASCADE,
    line INTEGER NOT NULL,
    cell INTEGER NOT NULL REFERENCES cells,
    draws TEXT NOT NULL,        -- JSON
    item_order TEXT NOT NULL,
    sent TEXT NOT NULL,
    temperature REAL,
    PRIMARY KEY (batch, line)
);
