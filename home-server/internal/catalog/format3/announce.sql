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
