ALTER TABLE files ADD COLUMN hide INTEGER NOT NULL DEFAULT 0;      -- whether it is private or deleted, and once was public
ALTER TABLE settings ADD COLUMN told INTEGER NOT NULL DEFAULT 0;   -- no higher counter has been announced
ALTER TABLE settings ADD COLUMN linked INTEGER NOT NULL DEFAULT 0; -- the serial of the links
UPDATE settings SET told = (SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'files');
UPDATE files SET hide = private OR deleted;
CREATE TABLE links (digest BLOB PRIMARY KEY, path TEXT NOT NULL, live TEXT NOT NULL, expires INTEGER NOT NULL) STRICT;
ALTER TABLE settings ADD COLUMN record_limit INTEGER NOT NULL DEFAULT 0;
CREATE TABLE inboxes (digest BLOB PRIMARY KEY, path TEXT NOT NULL, room INTEGER NOT NULL, expires INTEGER NOT NULL) STRICT;
ALTER TABLE files ADD COLUMN dormant INTEGER NOT NULL DEFAULT 0;   -- whether home lacks it, and it waits for a reader
ALTER TABLE files ADD COLUMN flaws INTEGER NOT NULL DEFAULT 0;     -- of a photo
ALTER TABLE files ADD COLUMN mirrored INTEGER NOT NULL DEFAULT 0;  -- whether a mirror has acknowledged it
UPDATE files SET dormant = TRUE, stamp = iif(name LIKE '%.jp%g' OR name LIKE '%.hei_', '', stamp);
CREATE INDEX dormant ON files (dormant) WHERE dormant;
CREATE INDEX flawed ON files (path) WHERE flaws
