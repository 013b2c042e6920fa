ALTER TABLE members ADD COLUMN positions boolean NOT NULL DEFAULT FALSE;
ALTER TABLE members ADD COLUMN requests_wait bigint NOT NULL DEFAULT 0;
ALTER TABLE members ADD COLUMN changes_wait bigint NOT NULL DEFAULT 0;
ALTER TABLE entries ADD COLUMN unlocated boolean NOT NULL DEFAULT FALSE;
ALTER TABLE resources ADD COLUMN outdated boolean NOT NULL DEFAULT FALSE;
CREATE INDEX outdated ON resources (site) WHERE outdated;
