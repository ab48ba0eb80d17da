-- One row for each result of a node's test. record is JSON.
-- latest marks a test's last pass or fail, and also its last unknown result if that came later.
CREATE TABLE tests (
	node    TEXT NOT NULL,
	test    TEXT NOT NULL,
	at      INTEGER NOT NULL,
	verdict TEXT NOT NULL,
	latest  INTEGER NOT NULL,
	record  TEXT NOT NULL,
	PRIMARY KEY (node, test, at)
);
CREATE INDEX tests_by_time ON tests (at);
CREATE INDEX latest_tests ON tests (node, test) WHERE latest
