"""The tables. Times are seconds since 1970, and JSON columns hold the records of `records.py`."""

DATABASE_FORMAT = 2

SCHEMA = """
CREATE TABLE exams (                            -- an expired one stays, without its key, for the trial
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT UNIQUE,                            -- a digest of patient and study
    unseen INTEGER NOT NULL DEFAULT 0,          -- arrivals and retries; 0 when it needs nothing more
    received_at REAL NOT NULL,
    last_image_at REAL NOT NULL,
    scan INTEGER,                               -- from here on it sums up its scans; see `summary.py`
    sequence INTEGER NOT NULL DEFAULT 0,
    changed_at REAL NOT NULL DEFAULT 0,
    revised INTEGER NOT NULL DEFAULT 0,
    verdict TEXT,
    delivery TEXT NOT NULL DEFAULT 'none',
    scanner TEXT NOT NULL DEFAULT '',
    accession_number TEXT NOT NULL DEFAULT '',
    body_part TEXT NOT NULL DEFAULT '',
    counted_verdict TEXT,                       -- for the trial; NULL without a localizer
    counted_alarm TEXT,                         -- JSON
    alarm TEXT,                                 -- JSON; from here on, the latest alarm
    raised_at REAL,
    cleared_at REAL,
    acknowledged_at REAL,
    mark INTEGER
);
CREATE INDEX open_exams ON exams (id) WHERE unseen;
CREATE INDEX exams_by_sequence ON exams (sequence);
CREATE INDEX exams_by_scanner ON exams (scanner, sequence) WHERE scan IS NOT NULL;
CREATE INDEX exams_by_last_image ON exams (last_image_at) WHERE key IS NOT NULL;
CREATE INDEX exams_by_first_image ON exams (received_at);

CREATE TABLE series (                           -- for as long as the spool holds images of it
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    exam INTEGER NOT NULL REFERENCES exams,
    uid TEXT NOT NULL,
    callers TEXT NOT NULL DEFAULT '[]',         -- JSON
    received_at REAL NOT NULL,
    frames INTEGER NOT NULL DEFAULT 0,          -- running totals, so that a limit takes constant time
    bytes INTEGER NOT NULL DEFAULT 0,
    over_limit TEXT,
    skipped INTEGER NOT NULL DEFAULT 0,
    UNIQUE (exam, uid)
);
CREATE INDEX skipped_series ON series (received_at) WHERE skipped;

CREATE TABLE images (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    series INTEGER NOT NULL REFERENCES series ON DELETE CASCADE,
    identity TEXT NOT NULL,                     -- a digest of SOP Instance UID, number and place
    file TEXT NOT NULL,
    digest TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    received_at REAL NOT NULL,
    header TEXT NOT NULL,                       -- JSON
    UNIQUE (series, identity)
);

CREATE TABLE scans (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    exam INTEGER NOT NULL REFERENCES exams,
    received_at REAL NOT NULL,
    scanner TEXT NOT NULL,
    accession_number TEXT NOT NULL,
    accession_key TEXT NOT NULL,                -- the same without case
    series_description TEXT NOT NULL,
    series_number INTEGER NOT NULL DEFAULT 0,
    acquired_at TEXT,
    body_part TEXT NOT NULL DEFAULT '',
    image_count INTEGER NOT NULL,
    series_uids TEXT NOT NULL,                  -- JSON
    state TEXT NOT NULL DEFAULT 'arriving',
    cause TEXT,
    reason TEXT,
    input_digest TEXT NOT NULL DEFAULT '',
    analysing INTEGER NOT NULL DEFAULT 0,
    finding TEXT,                               -- JSON
    progress TEXT,                              -- JSON
    announced TEXT NOT NULL DEFAULT '[]',       -- JSON
    delivery TEXT NOT NULL DEFAULT 'none'
);
CREATE INDEX scans_by_exam ON scans (exam);
CREATE INDEX scans_by_state ON scans (state);
CREATE INDEX scans_by_accession ON scans (accession_key);

CREATE TABLE results (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    scan INTEGER NOT NULL REFERENCES scans ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    filed_at REAL,
    input_digest TEXT NOT NULL,
    finding TEXT NOT NULL,                      -- JSON
    files TEXT NOT NULL,                        -- JSON
    damaged INTEGER NOT NULL DEFAULT 0,
    exported INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX results_by_scan ON results (scan);

CREATE TABLE deliveries (                       -- one object for one destination
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    result INTEGER NOT NULL REFERENCES results ON DELETE CASCADE,
    destination TEXT NOT NULL,
    file TEXT NOT NULL,
    stand_in TEXT,
    use_stand_in INTEGER NOT NULL DEFAULT 0,
    state TEXT NOT NULL DEFAULT 'pending',
    attempts INTEGER NOT NULL DEFAULT 0,
    due_at REAL NOT NULL DEFAULT 0,
    error TEXT,
    UNIQUE (result, destination, file)
);
CREATE INDEX deliveries_by_state ON deliveries (state, destination);

CREATE TABLE alerts (                           -- until it is sent
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    exam INTEGER NOT NULL REFERENCES exams,
    address TEXT NOT NULL,                      -- the name of its [[alerts]] table
    created_at REAL NOT NULL,
    notice TEXT NOT NULL                        -- JSON
);

CREATE TABLE peers (                            -- how the attempts to reach each have gone
    queue TEXT NOT NULL,                        -- 'deliveries' or 'alerts'
    name TEXT NOT NULL,
    failures INTEGER NOT NULL DEFAULT 0,        -- in a row
    due_at REAL NOT NULL DEFAULT 0,
    trouble TEXT,
    error TEXT,
    failing_since REAL,
    attempted_at REAL,
    retry_requested_at REAL,
    delivered_at REAL,
    PRIMARY KEY (queue, name)
);

CREATE TABLE scanners (name TEXT PRIMARY KEY, last_heard_at REAL NOT NULL);

CREATE TABLE housekeeping (id INTEGER PRIMARY KEY, last_run_at REAL NOT NULL)
"""
