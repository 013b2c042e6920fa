ALTER TABLE settings ADD COLUMN links_heard INTEGER NOT NULL DEFAULT 0; -- the latest serial of the links that home has confirmed
ALTER TABLE links ADD COLUMN folder INTEGER NOT NULL DEFAULT 0;         -- whether its path was a folder's when it was made
ALTER TABLE links ADD COLUMN made INTEGER NOT NULL DEFAULT 0;           -- the first serial that has it
ALTER TABLE links ADD COLUMN revoked INTEGER NOT NULL DEFAULT 0;        -- the first serial that lacks it, or 0
UPDATE links SET made = (SELECT linked FROM settings), folder = live = '' AND NOT EXISTS (SELECT 1 FROM files WHERE files.path = links.path);
CREATE TABLE uploads (        -- the files that are being added to the folder
    partial TEXT PRIMARY KEY, -- the full name of the file that is being written
    inbox   BLOB,             -- the digest of its upload link, if it comes by one
    cost    INTEGER NOT NULL  -- how much of that link's room is set aside for it
) STRICT;
ALTER TABLE settings ADD COLUMN inherited INTEGER NOT NULL DEFAULT 0;   -- how many files home last had that only an earlier device knew
