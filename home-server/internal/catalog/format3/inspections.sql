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
