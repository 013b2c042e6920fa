ALTER TABLE spending ADD COLUMN feeds INTEGER NOT NULL DEFAULT 0;           -- the part of live that was not video
ALTER TABLE spending ADD COLUMN feeds_reserve INTEGER NOT NULL DEFAULT 0;   -- what each class took from its reserve
ALTER TABLE spending ADD COLUMN changes_reserve INTEGER NOT NULL DEFAULT 0;
ALTER TABLE spending ADD COLUMN urgent_reserve INTEGER NOT NULL DEFAULT 0;
CREATE TABLE withdrawals (         -- one row
    deleted      INTEGER NOT NULL, -- how often a file has been deleted
    hidden       INTEGER NOT NULL, -- how often a public file has been made private
    heard        INTEGER NOT NULL, -- how many of both home has acknowledged
    positions    INTEGER NOT NULL, -- whether home may believe that positions are public
    listed       INTEGER NOT NULL, -- whether home may believe that the site is listed
    changes_wait INTEGER NOT NULL  -- the time until which home knows that changes wait, in seconds since 1970
) STRICT;
INSERT INTO withdrawals SELECT 0, count(*), 0, FALSE, FALSE, 0 FROM files WHERE owed IS NOT NULL AND (deleted OR hide);
CREATE TRIGGER count_withdrawals BEFORE INSERT ON files
WHEN NEW.deleted OR NEW.private AND EXISTS (SELECT 1 FROM files WHERE path = NEW.path AND NOT private AND NOT deleted)
BEGIN UPDATE withdrawals SET deleted = deleted + NEW.deleted, hidden = hidden + (NOT NEW.deleted); END;

ALTER TABLE settings ADD COLUMN links_heard INTEGER NOT NULL DEFAULT 0; -- the latest serial of the links that home has confirmed
ALTER TABLE links ADD COLUMN folder INTEGER NOT NULL DEFAULT 0;         -- whether its path was a folder's when it was made
ALTER TABLE links ADD COLUMN made INTEGER NOT NULL DEFAULT 0;           -- the first serial that has it
ALTER TABLE links ADD COLUMN revoked INTEGER NOT NULL DEFAULT 0;        -- the first serial that lacks it, or 0
UPDATE links SET made = (SELECT linked FROM settings), folder = live = '' AND NOT EXISTS (SELECT 1 FROM files WHERE files.path = links.path);
CREATE TABLE uploads (        -- the files that are being added to the folder
    partial TEXT PRIMARY KEY, -- the full name of the file that is being written
    inbox   BLOB,             -- the digest of its upload link, if it comes by one
    cost    INTEGER NOT NULL  -- how much of that link's room is set aside for it
) STRICT;
ALTER TABLE settings ADD COLUMN inherited INTEGER NOT NULL DEFAULT 0;   -- how many files home last had that only an earlier device knew

CREATE TABLE live_names (                     -- what people have decided about a stream's or a feed's name
    name            TEXT PRIMARY KEY,
    private         INTEGER NOT NULL DEFAULT 0,
    declared        TEXT NOT NULL DEFAULT '', -- the audience in settings.toml, or '' if that lacks the name
    declared_record INTEGER NOT NULL DEFAULT 0,
    switch          INTEGER,                  -- the console's Record switch, or NULL if the publisher decides
    switched        INTEGER NOT NULL DEFAULT 0, -- when that was set, in milliseconds since 1970
    overruled       INTEGER,                  -- whether the encoder was asking to be recorded when that was set
    private_file    TEXT NOT NULL DEFAULT '', -- the file that the feed last followed, if that was in private
    private_tail    BLOB                      -- the end of that file when the feed became public
) STRICT;
INSERT OR IGNORE INTO live_names (name, private) SELECT live, TRUE FROM links WHERE live != '' AND expires > unixepoch();
INSERT OR IGNORE INTO live_names (name, private) SELECT stream, TRUE FROM (
    SELECT substr(path, 12, instr(substr(path, 12), '/') - 1) AS stream, max(path) AS latest
    FROM files WHERE path GLOB 'recordings/*/[0-9]*Z.*' GROUP BY stream
) WHERE latest GLOB '*Z.private.*' AND stream NOT GLOB '*[^a-z0-9-]*' AND stream GLOB '[a-z0-9]*' AND stream NOT GLOB '*-' AND length(stream) < 64;
CREATE TABLE lost_recordings (                -- those that gave way to the disk limit before home had them
    stream TEXT PRIMARY KEY,
    files  INTEGER NOT NULL,
    bytes  INTEGER NOT NULL,
    latest INTEGER NOT NULL                   -- when the last one did, in seconds since 1970
) STRICT;

ALTER TABLE settings ADD COLUMN rules BLOB;                          -- the last rules that a person wrote; NULL before any were read
ALTER TABLE settings ADD COLUMN rules_file TEXT NOT NULL DEFAULT ''; -- what --rules has named
ALTER TABLE settings ADD COLUMN rules_lost TEXT NOT NULL DEFAULT ''; -- what has become of their file, if it is gone or empty
ALTER TABLE settings ADD COLUMN compared INTEGER NOT NULL DEFAULT 0; -- the epoch in which home's files were compared with these; -1 if the state is an old copy
ALTER TABLE settings ADD COLUMN heard INTEGER NOT NULL DEFAULT 0;    -- when a server last said what it lacks
ALTER TABLE files ADD COLUMN hold TEXT NOT NULL DEFAULT '';          -- why it is private until a person confirms
ALTER TABLE files ADD COLUMN origin TEXT NOT NULL DEFAULT '';        -- the private file or folder that the hold goes back to
ALTER TABLE files ADD COLUMN confirmed INTEGER NOT NULL DEFAULT 0;   -- whether a person has released it
ALTER TABLE files ADD COLUMN former BLOB;                            -- of a deletion: the digest that was public
ALTER TABLE files ADD COLUMN inspection INTEGER NOT NULL DEFAULT 0;  -- the revision that gave flaws and the next three
ALTER TABLE files ADD COLUMN photo INTEGER NOT NULL DEFAULT 0;
ALTER TABLE files ADD COLUMN unlocated INTEGER NOT NULL DEFAULT 0;
ALTER TABLE files ADD COLUMN edges INTEGER NOT NULL DEFAULT 0;
CREATE INDEX holds ON files (path) WHERE hold != '';
CREATE INDEX public_by_digest ON files (digest) WHERE NOT (private OR deleted);
CREATE TABLE secrets (       -- what has been private, so that it is known again under another name
    id       INTEGER PRIMARY KEY,
    name     TEXT NOT NULL,  -- where it was seen; a folder's ends in a slash
    origin   TEXT NOT NULL,  -- the name that the rules made private; '' if only home knew that it was
    identity TEXT,
    digest   BLOB,
    head     INTEGER,        -- only of a name's latest version
    size     INTEGER NOT NULL
) STRICT;
CREATE INDEX secrets_by_name ON secrets (name);
CREATE INDEX secrets_by_origin ON secrets (origin);
CREATE INDEX secrets_by_identity ON secrets (identity) WHERE identity IS NOT NULL;
CREATE INDEX secrets_by_digest ON secrets (digest) WHERE digest IS NOT NULL;
CREATE INDEX secrets_by_head ON secrets (head, size) WHERE head IS NOT NULL;
CREATE TABLE sketches (      -- a sample of the lines of each secret that has a head
    hash   INTEGER NOT NULL,
    secret INTEGER NOT NULL,
    PRIMARY KEY (hash, secret)
) STRICT, WITHOUT ROWID;
CREATE INDEX sketches_by_secret ON sketches (secret);
CREATE TRIGGER drop_sketch AFTER DELETE ON secrets BEGIN DELETE FROM sketches WHERE secret = old.id; END;
CREATE TRIGGER outdate_sketch AFTER UPDATE OF head ON secrets BEGIN DELETE FROM sketches WHERE secret = old.id; END;

ALTER TABLE files ADD COLUMN delivered INTEGER NOT NULL DEFAULT 0; -- whether any server has ever acknowledged these bytes
ALTER TABLE files ADD COLUMN at_home INTEGER NOT NULL DEFAULT 0;   -- whether home itself had them when it last spoke
ALTER TABLE files ADD COLUMN lost INTEGER NOT NULL DEFAULT 0;      -- whether it is kept and was delivered, and home lacks it
UPDATE files SET delivered = TRUE, at_home = NOT mirrored WHERE owed IS NULL AND NOT dormant;
CREATE INDEX lost ON files (path) WHERE lost;
CREATE INDEX not_at_home ON files (counter) WHERE delivered AND NOT at_home;
