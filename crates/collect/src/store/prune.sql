PRAGMA journal_mode = DELETE;
PRAGMA foreign_keys = OFF;
DELETE FROM batch_lines;
DELETE FROM batches;
DELETE FROM cells WHERE id NOT IN (SELECT cell FROM study_cells);
DELETE FROM replies WHERE cell NOT IN (SELECT id FROM cells);
DELETE FROM requests WHERE cell NOT IN (SELECT id FROM cells);
DELETE FROM bodies WHERE request NOT IN (SELECT id FROM requests);
VACUUM;
