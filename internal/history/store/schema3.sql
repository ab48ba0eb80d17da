-- One row for each day on which the cluster was scored. day is its start in UTC, and record is JSON.
-- checked is the number of criteria that passed or failed.
CREATE TABLE scores (
	day     INTEGER PRIMARY KEY,
	at      INTEGER NOT NULL,
	checked INTEGER NOT NULL,
	record  TEXT NOT NULL
)
