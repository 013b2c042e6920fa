-- Whether the site's rules let readers have the positions in its photos and videos.
ALTER TABLE members ADD COLUMN positions INTEGER NOT NULL DEFAULT 0;
-- Until when the agent's budget holds back readers' requests, and changes that are not urgent.
ALTER TABLE members ADD COLUMN requests_wait INTEGER NOT NULL DEFAULT 0;
ALTER TABLE members ADD COLUMN changes_wait INTEGER NOT NULL DEFAULT 0;
-- Whether the agent has found no position in the version, so that readers may have it while it arrives.
ALTER TABLE entries ADD COLUMN unlocated INTEGER NOT NULL DEFAULT 0;
-- Whether the agent has said that the file has changed since its latest version.
ALTER TABLE resources ADD COLUMN outdated INTEGER NOT NULL DEFAULT 0;
CREATE INDEX outdated ON resources (site) WHERE outdated;

-- What a content holds of positions when it is published at a path. A row that is lacking is made again.
CREATE TABLE inspections (
    content  INTEGER NOT NULL REFERENCES contents,
    path     TEXT NOT NULL,
    revision INTEGER NOT NULL, -- of the code that looked
    result   BLOB NOT NULL,    -- JSON
    PRIMARY KEY (content, path)
) STRICT;
CREATE TRIGGER drop_inspections BEFORE DELETE ON contents BEGIN
    DELETE FROM inspections WHERE content = old.id;
END;

-- How far each run of a server has got. The latest of these marks is also kept beside the content.
CREATE TABLE marks (run TEXT PRIMARY KEY, serial INTEGER NOT NULL) STRICT, WITHOUT ROWID;
-- The epoch that a held site had in the backup.
ALTER TABLE members ADD COLUMN held_epoch INTEGER NOT NULL DEFAULT 0;
UPDATE members SET held_epoch = epoch WHERE held;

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

-- Whether the link was revoked. It is kept until it expires, so that an old copy of an agent's state cannot bring it back.
ALTER TABLE links ADD COLUMN revoked INTEGER NOT NULL DEFAULT 0;

-- Whether the content was damaged here, or its agent can no longer send it. That ends when it is verified.
ALTER TABLE contents ADD COLUMN lost INTEGER NOT NULL DEFAULT 0;
CREATE INDEX contents_lost ON contents (site) WHERE lost
