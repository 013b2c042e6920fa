-- The latest version at which each path is known to have become private or been deleted, for as long as
-- the entries cannot be relied on to say so. It hides the earlier versions.
CREATE TABLE withdrawals (
    site      TEXT NOT NULL,
    path      TEXT NOT NULL,
    epoch     INTEGER NOT NULL,
    counter   INTEGER NOT NULL,
    evidence  INTEGER NOT NULL,           -- see the type of that name
    exposed   INTEGER NOT NULL DEFAULT 0, -- whether a peer has said that the path has been public
    -- The rest is the proof, which home does not need. The signature is the agent's, or home's seal.
    size      INTEGER NOT NULL DEFAULT 0,
    digest    BLOB,
    private   INTEGER NOT NULL DEFAULT 0,
    deleted   INTEGER NOT NULL DEFAULT 0,
    leaf      INTEGER NOT NULL DEFAULT 0,
    siblings  BLOB,
    signature BLOB,
    PRIMARY KEY (site, path)
) STRICT;
-- On a mirror, these are the private versions and the deletions that home has not sealed.
INSERT INTO withdrawals
    SELECT r.site, r.path, epoch, counter, 1, exposed, coalesce(size, 0), digest, private, content IS NULL, leaf, siblings, signature
    FROM resources r JOIN entries l ON l.id = latest LEFT JOIN contents c ON c.id = content
    WHERE seal IS NULL AND (private OR content IS NULL) AND EXISTS (SELECT 1 FROM settings WHERE name = 'mirror');
-- These are the paths that a HIDE has named, whose version was not kept.
INSERT INTO withdrawals (site, path, epoch, counter, evidence)
    SELECT r.site, r.path, l.epoch, counter + 1, iif(mirror.name IS NULL, 3, 0)
    FROM resources r JOIN entries l ON l.id = latest JOIN members m ON role = 'site' AND m.name = r.site
    LEFT JOIN settings mirror ON mirror.name = 'mirror'
    WHERE hidden AND (mirror.name IS NULL OR seal IS NOT NULL OR l.epoch = m.epoch AND NOT revoked)
    ON CONFLICT DO NOTHING;

-- Home's latest signed statement on each site, and the latest point at which its agent has told a
-- mirror that readers may not have positions.
CREATE TABLE signed_terms (
    site                 TEXT PRIMARY KEY,
    serial               INTEGER NOT NULL,
    epoch                INTEGER NOT NULL,
    counter              INTEGER NOT NULL,
    listed               INTEGER NOT NULL,
    positions            INTEGER NOT NULL,
    signature            BLOB NOT NULL,
    no_positions_epoch   INTEGER NOT NULL,
    no_positions_counter INTEGER NOT NULL
) STRICT;

-- On a mirror: whether the agent has announced the version here, and home has yet to say that it has the bytes.
ALTER TABLE entries ADD COLUMN owed INTEGER NOT NULL DEFAULT 0;
UPDATE entries SET owed = TRUE WHERE content IS NOT NULL AND EXISTS (SELECT 1 FROM settings WHERE name = 'mirror')
    AND (seal IS NULL OR site IN (SELECT name FROM members WHERE role = 'site' AND NOT held));
CREATE INDEX entries_owed ON entries (site, epoch, counter) WHERE owed;

-- These lead a mirror that is not trusted to what it must erase.
CREATE INDEX entries_private ON entries (site, path) WHERE private;
CREATE INDEX resources_hidden ON resources (site) WHERE hidden;
CREATE INDEX resources_unexposed ON resources (site) WHERE NOT exposed;
