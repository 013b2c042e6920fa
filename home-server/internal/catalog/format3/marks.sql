-- How far each run of a server has got. The latest of these marks is also kept beside the content.
CREATE TABLE marks (run TEXT PRIMARY KEY, serial INTEGER NOT NULL) STRICT, WITHOUT ROWID;
-- The epoch that a held site had in the backup.
ALTER TABLE members ADD COLUMN held_epoch INTEGER NOT NULL DEFAULT 0;
UPDATE members SET held_epoch = epoch WHERE held;
