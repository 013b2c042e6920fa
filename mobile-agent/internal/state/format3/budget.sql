ALTER TABLE spending ADD COLUMN feeds INTEGER NOT NULL DEFAULT 0;           -- the part of live that was not video
ALTER TABLE spending ADD COLUMN feeds_reserve INTEGER NOT NULL DEFAULT 0;   -- what each class took from its reserve
ALTER TABLE spending ADD COLUMN changes_reserve INTEGER NOT NULL DEFAULT 0;
ALTER TABLE spending ADD COLUMN urgent_reserve INTEGER NOT NULL DEFAULT 0;
CREATE TABLE withdrawals (         -- one row
    deleted      INTEGER NOT NULL, -- how often a file has been deleted
    hidden       INTEGER NOT NULL, -- how often a public file has been made private
    heard        INTEGER NOT NULL, -- how many of both home has acknowledged
    positions    INTEGER NOT NULL, -- whether home may believe that positions are public
    listed       INTEGER NOT NULL, -- whether home may believe that the site is listed
    changes_wait INTEGER NOT NULL  -- the time until which home knows that changes wait, in seconds since 1970
) STRICT;
INSERT INTO withdrawals SELECT 0, count(*), 0, FALSE, FALSE, 0 FROM files WHERE owed IS NOT NULL AND (deleted OR hide);
CREATE TRIGGER count_withdrawals BEFORE INSERT ON files
WHEN NEW.deleted OR NEW.private AND EXISTS (SELECT 1 FROM files WHERE path = NEW.path AND NOT private AND NOT deleted)
BEGIN UPDATE withdrawals SET deleted = deleted + NEW.deleted, hidden = hidden + (NOT NEW.deleted); END;
