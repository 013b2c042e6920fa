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
