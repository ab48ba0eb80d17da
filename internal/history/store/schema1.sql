-- Times are Unix milliseconds, and 0 stands for none.

CREATE TABLE meta (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;

-- One row for each occurrence of a finding. record is JSON, and the other columns repeat parts of it for the indexes.
CREATE TABLE findings (
	finding   TEXT NOT NULL,
	last_seen INTEGER NOT NULL,
	ended     INTEGER NOT NULL,
	drains    INTEGER NOT NULL,
	record    TEXT NOT NULL
);
CREATE INDEX findings_by_id ON findings (finding, ended);
CREATE INDEX findings_by_end ON findings (ended);
CREATE INDEX findings_that_drain ON findings (ended) WHERE drains;

CREATE TABLE xids (
	node      TEXT NOT NULL,
	at        INTEGER NOT NULL,
	uptime_ns INTEGER NOT NULL,
	code      INTEGER NOT NULL,
	message   TEXT NOT NULL,
	switch    INTEGER NOT NULL,
	fatal     INTEGER NOT NULL,
	bus_id    TEXT NOT NULL,
	uuid      TEXT NOT NULL,
	text      TEXT NOT NULL,
	source    TEXT NOT NULL,
	via       TEXT NOT NULL,
	monitored INTEGER NOT NULL
);
CREATE INDEX xids_by_node ON xids (node, code, at);
CREATE INDEX xids_by_time ON xids (at);

-- The error counters of a node's GPUs or ports, as they were last read. counters is JSON.
CREATE TABLE baselines (
	node      TEXT NOT NULL,
	subsystem TEXT NOT NULL,
	at        INTEGER NOT NULL,
	counters  TEXT NOT NULL,
	PRIMARY KEY (node, subsystem)
);

-- While an outage is open, ended is when the node was last seen out of service.
CREATE TABLE outages (
	node      TEXT NOT NULL,
	started   INTEGER NOT NULL,
	ended     INTEGER NOT NULL,
	open      INTEGER NOT NULL,
	reason    TEXT NOT NULL,
	author    TEXT NOT NULL,
	planned   INTEGER NOT NULL,
	failure   INTEGER NOT NULL,
	automatic INTEGER NOT NULL,
	PRIMARY KEY (node, started)
) WITHOUT ROWID;

-- One row for each time that a GPU has spent in a slot.
CREATE TABLE gpus (
	uuid       TEXT NOT NULL,
	first_seen INTEGER NOT NULL,
	gone       INTEGER NOT NULL,
	node       TEXT NOT NULL,
	bus_id     TEXT NOT NULL,
	serial     TEXT NOT NULL,
	model      TEXT NOT NULL,
	PRIMARY KEY (uuid, first_seen)
) WITHOUT ROWID;
CREATE INDEX gpus_gone ON gpus (gone) WHERE gone > 0;

-- One row for each attempt. The first three columns are its key, with submitted in Unix seconds. seen is its end, or when it last ran.
-- The two pairs for MFU are means, each with the seconds that it covers: from the GPUs' counters, and from the job's log or model.
CREATE TABLE jobs (
	submitted        INTEGER NOT NULL,
	raw_id           TEXT NOT NULL,
	scheduler        TEXT NOT NULL,
	id               TEXT NOT NULL,
	name             TEXT NOT NULL,
	user             TEXT NOT NULL,
	account          TEXT NOT NULL,
	partition        TEXT NOT NULL,
	state            TEXT NOT NULL,
	gpus             INTEGER NOT NULL,
	nodes            TEXT NOT NULL,
	started          INTEGER NOT NULL,
	ended            INTEGER NOT NULL,
	seen             INTEGER NOT NULL,
	sampled          INTEGER NOT NULL, -- the time up to which the MFU has been measured
	gpu_model        TEXT NOT NULL,
	counters_mfu     REAL NOT NULL,
	counters_seconds REAL NOT NULL,
	log_mfu          REAL NOT NULL,
	log_seconds      REAL NOT NULL,
	log_basis        TEXT NOT NULL,
	failure          TEXT NOT NULL, -- JSON, or empty
	PRIMARY KEY (submitted, raw_id, scheduler)
) WITHOUT ROWID;
CREATE INDEX jobs_by_id ON jobs (id);
CREATE INDEX jobs_by_time ON jobs (seen);
CREATE INDEX jobs_that_failed ON jobs (seen, user, failure) WHERE failure != '';

-- The times in which an attempt's GPUs were idle or stalled.
CREATE TABLE job_pauses (
	submitted INTEGER NOT NULL,
	raw_id    TEXT NOT NULL,
	scheduler TEXT NOT NULL,
	stalled   INTEGER NOT NULL,
	started   INTEGER NOT NULL,
	ended     INTEGER NOT NULL,
	user      TEXT NOT NULL,
	PRIMARY KEY (submitted, raw_id, scheduler, stalled, started)
) WITHOUT ROWID;
CREATE INDEX job_pauses_by_end ON job_pauses (ended, user);

-- The fleet's figures, for periods of 60 or 3600 seconds.
CREATE TABLE figures (
	seconds INTEGER NOT NULL,
	started INTEGER NOT NULL,
	figure  TEXT NOT NULL,
	mean    REAL NOT NULL,
	weight  REAL NOT NULL,
	PRIMARY KEY (seconds, started, figure)
) WITHOUT ROWID;

-- The periods in which gpuctl read the cluster's GPUs.
CREATE TABLE watched (ended INTEGER PRIMARY KEY, started INTEGER NOT NULL)
