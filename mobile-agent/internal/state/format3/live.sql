CREATE TABLE live_names (                     -- what people have decided about a stream's or a feed's name
    name            TEXT PRIMARY KEY,
    private         INTEGER NOT NULL DEFAULT 0,
    declared        TEXT NOT NULL DEFAULT '', -- the audience in settings.toml, or '' if that lacks the name
    declared_record INTEGER NOT NULL DEFAULT 0,
    switch          INTEGER,                  -- the console's Record switch, or NULL if the publisher decides
    switched        INTEGER NOT NULL DEFAULT 0, -- when that was set, in milliseconds since 1970
    overruled       INTEGER,                  -- whether the encoder was asking to be recorded when that was set
    file_private    INTEGER NOT NULL DEFAULT 0, -- whether the feed's file was last followed in private
    private_tail    BLOB                      -- the end of that file when the feed became public
) STRICT;
INSERT OR IGNORE INTO live_names (name, private) SELECT live, TRUE FROM links WHERE live != '' AND expires > unixepoch();
INSERT OR IGNORE INTO live_names (name, private) SELECT stream, TRUE FROM (
    SELECT substr(path, 12, instr(substr(path, 12), '/') - 1) AS stream, max(path) AS latest
    FROM files WHERE path GLOB 'recordings/*/[0-9]*Z.*' GROUP BY stream
) WHERE latest GLOB '*Z.private.*' AND stream NOT GLOB '*[^a-z0-9-]*' AND stream GLOB '[a-z0-9]*' AND stream NOT GLOB '*-' AND length(stream) < 64;
CREATE TABLE lost_recordings (                -- those that gave way to the disk limit before home had them
    stream TEXT PRIMARY KEY,
    files  INTEGER NOT NULL,
    bytes  INTEGER NOT NULL,
    latest INTEGER NOT NULL                   -- when the last one did, in seconds since 1970
) STRICT;
