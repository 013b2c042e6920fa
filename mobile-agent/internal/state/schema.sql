-- Deletions stay, so that any server can be told everything after its own cursor.
CREATE TABLE files (
    counter  INTEGER PRIMARY KEY AUTOINCREMENT,
    path     TEXT NOT NULL UNIQUE,
    name     TEXT NOT NULL,    -- as the file system spells it
    stamp    TEXT NOT NULL,    -- its size and times when it was read
    size     INTEGER NOT NULL,
    digest   BLOB NOT NULL,
    private  INTEGER NOT NULL,
    deleted  INTEGER NOT NULL,
    appended INTEGER NOT NULL, -- whether the previous version is a prefix
    held     INTEGER NOT NULL, -- whether it is gone, and its deletion unconfirmed
    owed     INTEGER           -- bytes that home was last known to lack; NULL once acknowledged
) STRICT;
CREATE INDEX queue ON files (owed) WHERE owed IS NOT NULL;
CREATE INDEX held ON files (held) WHERE held;
CREATE TABLE lists (          -- the chunks of a path's latest version, and of those that a server may hold
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    path   TEXT NOT NULL,
    digest BLOB NOT NULL,
    sent   INTEGER NOT NULL,
    list   BLOB NOT NULL,
    UNIQUE (path, digest)
) STRICT;
CREATE INDEX lists_by_digest ON lists (digest, sent);
CREATE TABLE spending (day TEXT PRIMARY KEY, total INTEGER NOT NULL, live INTEGER NOT NULL, pulled INTEGER NOT NULL) STRICT;
CREATE TABLE settings (       -- one row
    dir    TEXT NOT NULL,     -- where the files were last found
    limits TEXT NOT NULL      -- JSON
) STRICT;
INSERT INTO settings VALUES ('', '{}')
