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
