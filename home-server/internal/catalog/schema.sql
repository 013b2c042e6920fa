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
    id       INTEGER PRIMARY KEY AUTOINCREMENT, -- never used twice, so caches may key by it
    site     TEXT NOT NULL,
    digest   BLOB NOT NULL,
    size     INTEGER NOT NULL,
    stored   INTEGER NOT NULL DEFAULT 0, -- the total length of its extents
    prefix   INTEGER NOT NULL DEFAULT 0, -- where the first gap between them begins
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
CREATE INDEX extents_by_piece ON extents (piece);

-- Pieces that may be in no extent any more.
CREATE TABLE loose (
    site  TEXT NOT NULL,
    piece BLOB NOT NULL,
    PRIMARY KEY (site, piece)
) STRICT, WITHOUT ROWID;
CREATE TRIGGER loosen AFTER DELETE ON extents BEGIN
    INSERT OR IGNORE INTO loose SELECT site, old.piece FROM contents WHERE id = old.content;
END;

-- Stand-ins for pictures that have yet to be verified.
CREATE TABLE previews (
    content INTEGER PRIMARY KEY REFERENCES contents,
    jpeg    BLOB NOT NULL
) STRICT;

-- The changes that were announced and are not yet collected, with what proves them.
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
    on_demand INTEGER NOT NULL,
    retired   INTEGER,                     -- since when it may be of no more use
    UNIQUE (site, epoch, counter)
) STRICT;
CREATE INDEX entries_by_path ON entries (site, path);
CREATE INDEX entries_retired ON entries (retired) WHERE retired IS NOT NULL;
CREATE INDEX entries_by_content ON entries (content);

-- The counts of all that lies below each folder, from which a new file borrows.
CREATE TABLE folders (
    site     TEXT NOT NULL,
    path     TEXT NOT NULL, -- '.' for the site's root
    accesses REAL NOT NULL,
    updates  REAL NOT NULL,
    counted  INTEGER NOT NULL,
    PRIMARY KEY (site, path)
) STRICT, WITHOUT ROWID;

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
    wanted   INTEGER NOT NULL DEFAULT 0,  -- whether it was read while served, as it is now, was behind
    PRIMARY KEY (site, path)
) STRICT, WITHOUT ROWID;
CREATE INDEX backlog ON resources (site, path) WHERE served IS NOT latest
