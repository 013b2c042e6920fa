-- The changes of schema3.sql, which explains them, with their columns in the same order.

ALTER TABLE members ADD COLUMN positions boolean NOT NULL DEFAULT FALSE;
ALTER TABLE members ADD COLUMN requests_wait bigint NOT NULL DEFAULT 0;
ALTER TABLE members ADD COLUMN changes_wait bigint NOT NULL DEFAULT 0;
ALTER TABLE entries ADD COLUMN unlocated boolean NOT NULL DEFAULT FALSE;
ALTER TABLE resources ADD COLUMN outdated boolean NOT NULL DEFAULT FALSE;
CREATE INDEX outdated ON resources (site) WHERE outdated;

CREATE TABLE inspections (
    content  bigint NOT NULL REFERENCES contents ON DELETE CASCADE,
    path     text NOT NULL,
    revision bigint NOT NULL,
    result   bytea NOT NULL,
    PRIMARY KEY (content, path)
);

CREATE TABLE marks (run text PRIMARY KEY, serial bigint NOT NULL);
ALTER TABLE members ADD COLUMN held_epoch bigint NOT NULL DEFAULT 0;
UPDATE members SET held_epoch = epoch WHERE held;

CREATE TABLE withdrawals (
    site text COLLATE "C", path text COLLATE "C", epoch bigint NOT NULL, counter bigint NOT NULL, evidence bigint NOT NULL,
    exposed boolean NOT NULL DEFAULT FALSE, size bigint NOT NULL DEFAULT 0, digest bytea,
    private boolean NOT NULL DEFAULT FALSE, deleted boolean NOT NULL DEFAULT FALSE,
    leaf bigint NOT NULL DEFAULT 0, siblings bytea, signature bytea,
    PRIMARY KEY (site, path)
);
INSERT INTO withdrawals (site, path, epoch, counter, evidence)
    SELECT r.site, r.path, epoch, counter + 1, 3 FROM resources r JOIN entries l ON l.id = latest WHERE hidden;

CREATE TABLE signed_terms (
    site text COLLATE "C" PRIMARY KEY, serial bigint NOT NULL, epoch bigint NOT NULL, counter bigint NOT NULL,
    listed boolean NOT NULL, positions boolean NOT NULL, signature bytea NOT NULL,
    no_positions_epoch bigint NOT NULL, no_positions_counter bigint NOT NULL
);

ALTER TABLE entries ADD COLUMN owed boolean NOT NULL DEFAULT FALSE;

ALTER TABLE links ADD COLUMN revoked boolean NOT NULL DEFAULT FALSE;

ALTER TABLE contents ADD COLUMN lost boolean NOT NULL DEFAULT FALSE;
CREATE INDEX contents_lost ON contents (site) WHERE lost
