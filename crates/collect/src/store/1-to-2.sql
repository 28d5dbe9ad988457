-- From format 1 to format 2. The checksums are filled in afterwards.
ALTER TABLE requests ADD possible_cost REAL;
ALTER TABLE batch_lines ADD ceiling REAL;

ALTER TABLE study ADD checksum INTEGER;
ALTER TABLE cells ADD checksum INTEGER;
ALTER TABLE study_cells ADD checksum INTEGER;
ALTER TABLE aggregates ADD checksum INTEGER;
ALTER TABLE requests ADD checksum INTEGER;
ALTER TABLE bodies ADD checksum INTEGER;
ALTER TABLE replies ADD checksum INTEGER;
ALTER TABLE batches ADD checksum INTEGER;
ALTER TABLE batch_lines ADD checksum INTEGER;

CREATE TABLE folder (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    salt INTEGER NOT NULL,
    origin TEXT,
    outdated INTEGER NOT NULL,
    checksum INTEGER
);
INSERT INTO folder VALUES (1, random(), NULL, 0, NULL);

CREATE TABLE journal (
    id INTEGER PRIMARY KEY,
    cell INTEGER NOT NULL REFERENCES cells,
    draws TEXT NOT NULL,
    ceiling REAL NOT NULL,
    checksum INTEGER
);

CREATE TABLE runs (
    key TEXT PRIMARY KEY,
    request INTEGER NOT NULL,
    entry INTEGER NOT NULL,
    checksum INTEGER
);
