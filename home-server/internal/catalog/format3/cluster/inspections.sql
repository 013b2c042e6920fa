CREATE TABLE inspections (
    content  bigint NOT NULL REFERENCES contents ON DELETE CASCADE,
    path     text NOT NULL,
    revision bigint NOT NULL,
    result   bytea NOT NULL,
    PRIMARY KEY (content, path)
);
