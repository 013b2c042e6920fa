CREATE TABLE marks (run text PRIMARY KEY, serial bigint NOT NULL);
ALTER TABLE members ADD COLUMN held_epoch bigint NOT NULL DEFAULT 0;
UPDATE members SET held_epoch = epoch WHERE held;
