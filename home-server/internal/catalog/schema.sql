CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value BLOB NOT NULL
) STRICT;

CREATE TABLE invites (
    secret  BLOB PRIMARY KEY, -- its SHA-256
    role    TEXT NOT NULL,
    name    TEXT NOT NULL,
    expires INTEGER NOT NULL, -- Unix seconds, as all times here
    epoch   INTEGER           -- of the grant that it was redeemed for
) STRICT;

-- Grants of earlier epochs stay: they prove the entries of those epochs.
CREATE TABLE grants (
    role      TEXT NOT NULL,
    name      TEXT NOT NULL,
    epoch     INTEGER NOT NULL,
    key       BLOB NOT NULL,
    signature BLOB NOT NULL,
    announced INTEGER NOT NULL DEFAULT 0, -- the highest counter of this epoch in entries
    PRIMARY KEY (role, name, epoch)
) STRICT;

-- The bytes of one or more entries. Sites share none, so none can detect another's.
CREATE TABLE contents (
    id       INTEGER PRIMARY KEY,
    site     TEXT NOT NULL,
    digest   BLOB NOT NULL,
    size     INTEGER NOT NULL,
    stored   INTEGER NOT NULL DEFAULT 0, -- the total length of its extents
    attempt  INTEGER NOT NULL DEFAULT 0, -- how often its extents were discarded
    verified INTEGER NOT NULL,
    UNIQUE (site, digest, size)
) STRICT;

-- Where the bytes of a content lie. Its extents never overlap.
CREATE TABLE extents (
    content     INTEGER NOT NULL REFERENCES contents,
    start       INTEGER NOT NULL,
    length      INTEGER NOT NULL,
    piece       BLOB NOT NULL,
    piece_start INTEGER NOT NULL,
    PRIMARY KEY (content, start)
) STRICT, WITHOUT ROWID;

-- Every change that was announced, with what proves it.
CREATE TABLE entries (
    id        INTEGER PRIMARY KEY,
    site      TEXT NOT NULL,
    epoch     INTEGER NOT NULL,
    counter   INTEGER NOT NULL,
    path      TEXT NOT NULL,
    content   INTEGER REFERENCES contents, -- NULL for a deletion
    private   INTEGER NOT NULL,
    leaf      INTEGER NOT NULL,
    siblings  BLOB NOT NULL,
    signature BLOB NOT NULL,
    UNIQUE (site, epoch, counter)
) STRICT;
CREATE INDEX entries_by_content ON entries (content);

CREATE TABLE resources (
    site     TEXT NOT NULL,
    path     TEXT NOT NULL,
    latest   INTEGER NOT NULL REFERENCES entries,
    served   INTEGER REFERENCES entries,  -- the latest that is verified or a deletion
    switched INTEGER NOT NULL DEFAULT 0,  -- when served last changed
    tied     INTEGER NOT NULL DEFAULT 0,  -- whether it had already changed in that second
    accesses REAL NOT NULL DEFAULT 0,
    updates  REAL NOT NULL,
    counted  INTEGER NOT NULL,            -- the time to which both have decayed
    wanted   INTEGER NOT NULL DEFAULT 0,  -- whether it was read since served fell behind
    PRIMARY KEY (site, path)
) STRICT, WITHOUT ROWID;
CREATE INDEX backlog ON resources (site, path) WHERE served IS NOT latest
