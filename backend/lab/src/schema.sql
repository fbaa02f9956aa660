-- docs/lab.md describes this format.

-- One row. Its number grows with every change but those to jobs.
CREATE TABLE revision (number INTEGER NOT NULL) STRICT;
INSERT INTO revision VALUES (0);

CREATE TABLE models (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    revision TEXT NOT NULL, -- 'imported' for the row that holds a model's imported routing.
    info TEXT NOT NULL, -- JSON: family, geometry, routing rule.
    shape TEXT NOT NULL, -- The routed layers, the experts in each, and how many are chosen.
    is_of_study INTEGER NOT NULL, -- Whether it has the groups H6 and e164.
    last_used INTEGER NOT NULL, -- A counter, not a time.
    pace TEXT, -- JSON: the manifest and speed of a recent capture.
    UNIQUE (name, revision)
) STRICT;

-- Whose captures and groups a model shows: its own, and those that were imported under its name.
CREATE VIEW owners AS
SELECT models.id AS model, owner.id AS owner
FROM models AS owner CROSS JOIN models
WHERE owner.id = models.id OR owner.revision = 'imported' AND owner.name = models.name AND owner.shape = models.shape;

CREATE TABLE corpora (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    origin TEXT, -- JSON, if its routing was imported: the model, the recorder, the detail and the missing layers.
    passages_stamp INTEGER NOT NULL DEFAULT 0, -- Changes with its passages,
    captures_stamp INTEGER NOT NULL DEFAULT 0 -- and this also with their captures.
) STRICT;

CREATE TABLE passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, -- Ascending in a corpus's order.
    corpus INTEGER NOT NULL REFERENCES corpora,
    text_hash TEXT NOT NULL, -- Of imported routing, a hash of its origin and numbers instead.
    identity TEXT, -- Of imported routing: what a corpus has one record of,
    tokens INTEGER, -- and its length.
    is_public INTEGER NOT NULL DEFAULT 0,
    title TEXT NOT NULL,
    labels TEXT NOT NULL, -- A JSON object.
    characters INTEGER NOT NULL,
    digits INTEGER NOT NULL,
    newlines INTEGER NOT NULL,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX passages_by_corpus ON passages (corpus, text_hash, is_public);
CREATE UNIQUE INDEX passages_by_identity ON passages (corpus, identity) WHERE identity IS NOT NULL;

CREATE TABLE import_rejections (
    corpus INTEGER NOT NULL REFERENCES corpora ON DELETE CASCADE,
    digest TEXT NOT NULL, -- Of what was rejected, so that it counts once.
    is_array INTEGER NOT NULL,
    record TEXT NOT NULL, -- JSON: the file, the record, any array, and the reason.
    UNIQUE (corpus, digest)
) STRICT;

CREATE TABLE imports (
    id INTEGER PRIMARY KEY,
    corpus INTEGER NOT NULL REFERENCES corpora ON DELETE CASCADE,
    record TEXT NOT NULL, -- JSON: the source, its format, and each kind of change to its text.
    UNIQUE (corpus, record)
) STRICT;

CREATE TABLE segments (
    id INTEGER PRIMARY KEY,
    model INTEGER NOT NULL REFERENCES models,
    manifest TEXT NOT NULL, -- JSON.
    edits TEXT NOT NULL, -- As in the manifest; empty if there are none.
    file TEXT NOT NULL -- Under segments/.
) STRICT;

CREATE TABLE captures (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE, -- A hash of the manifest and the text; if imported, the same as text_hash.
    text_hash TEXT NOT NULL,
    segment INTEGER NOT NULL REFERENCES segments,
    position INTEGER NOT NULL -- Among the segment's passages.
) STRICT;
CREATE INDEX captures_by_text ON captures (text_hash);

-- What pages show for a model and a text: the newest capture without edits.
CREATE VIEW shown AS
SELECT captures.id, key, text_hash, position, owners.model, manifest, file
FROM captures CROSS JOIN segments ON segments.id = segment CROSS JOIN owners ON owner = segments.model
WHERE edits = '';

CREATE TABLE rejections (
    id INTEGER PRIMARY KEY,
    model INTEGER NOT NULL REFERENCES models,
    text_hash TEXT NOT NULL,
    manifest TEXT NOT NULL,
    reason TEXT NOT NULL,
    time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
) STRICT;
CREATE INDEX rejections_by_text ON rejections (text_hash);

-- Stamps are random, since a count could come round again after a rollback.
CREATE TRIGGER passage_added AFTER INSERT ON passages BEGIN
    UPDATE corpora SET passages_stamp = random(), captures_stamp = random() WHERE id = NEW.corpus;
END;
CREATE TRIGGER passage_changed AFTER UPDATE ON passages BEGIN
    UPDATE corpora SET passages_stamp = random(), captures_stamp = random() WHERE id = NEW.corpus;
END;
CREATE TRIGGER passage_deleted AFTER DELETE ON passages BEGIN
    UPDATE corpora SET passages_stamp = random(), captures_stamp = random() WHERE id = OLD.corpus;
END;
CREATE TRIGGER capture_added AFTER INSERT ON captures BEGIN
    UPDATE corpora SET captures_stamp = random()
    WHERE EXISTS (SELECT 1 FROM passages WHERE corpus = corpora.id AND text_hash = NEW.text_hash);
END;
CREATE TRIGGER capture_deleted AFTER DELETE ON captures BEGIN
    UPDATE corpora SET captures_stamp = random()
    WHERE EXISTS (SELECT 1 FROM passages WHERE corpus = corpora.id AND text_hash = OLD.text_hash);
END;
CREATE TRIGGER capture_rejected AFTER INSERT ON rejections BEGIN
    UPDATE corpora SET captures_stamp = random()
    WHERE EXISTS (SELECT 1 FROM passages WHERE corpus = corpora.id AND text_hash = NEW.text_hash);
END;

CREATE TABLE lenses (
    id INTEGER PRIMARY KEY, -- A model's last lens is the one in use.
    model INTEGER NOT NULL REFERENCES models,
    name TEXT NOT NULL,
    file TEXT NOT NULL -- Under lenses/.
) STRICT;

CREATE TABLE readouts (
    capture TEXT NOT NULL REFERENCES captures (key),
    method TEXT NOT NULL, -- logit, sensitivity, or the file of a fitted lens.
    file TEXT NOT NULL, -- Under lenses/.
    PRIMARY KEY (capture, method)
) STRICT;

CREATE TABLE expert_groups (
    id INTEGER PRIMARY KEY,
    model INTEGER NOT NULL REFERENCES models,
    name TEXT NOT NULL COLLATE NOCASE,
    experts TEXT NOT NULL, -- A JSON list such as ["L20e3"].
    description TEXT NOT NULL,
    selected_on TEXT NOT NULL, -- A JSON list of works.
    UNIQUE (model, name)
) STRICT;

-- An arm's or a lens's numbers on one text.
CREATE TABLE series (
    key TEXT PRIMARY KEY, -- A hash of the manifest, the arm and the text.
    text_hash TEXT NOT NULL,
    floats BLOB NOT NULL -- Little-endian f32, in rows of one for each token but the first.
) STRICT;
CREATE INDEX series_by_text ON series (text_hash);

CREATE TABLE reports (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    model TEXT NOT NULL, -- This and the next three are as in the report's manifest.
    experiment TEXT NOT NULL,
    inputs TEXT NOT NULL,
    result TEXT NOT NULL,
    verdicts TEXT NOT NULL, -- JSON: each finding's name and verdict.
    is_demonstration INTEGER NOT NULL,
    is_outdated INTEGER NOT NULL DEFAULT 0,
    replaced_by INTEGER REFERENCES reports,
    sources TEXT NOT NULL, -- JSON: the ids of the passages that it read, and a hash of their labels.
    body TEXT NOT NULL -- JSON.
) STRICT;

CREATE TABLE downloads (
    report INTEGER NOT NULL REFERENCES reports ON DELETE CASCADE,
    name TEXT NOT NULL,
    body TEXT NOT NULL, -- JSON: columns and rows.
    PRIMARY KEY (report, name)
) STRICT;

CREATE TABLE claims (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    body TEXT NOT NULL -- JSON: the author, and every step with the statement and evidence that it left.
) STRICT;

-- No row until it is first saved.
CREATE TABLE story (id INTEGER PRIMARY KEY CHECK (id = 1), markdown TEXT NOT NULL, version INTEGER NOT NULL) STRICT;

CREATE TABLE decks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    body TEXT NOT NULL -- JSON: the title, and each slide with its text, notes and view.
) STRICT;

CREATE TABLE catalogs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    key TEXT NOT NULL UNIQUE, -- A hash of the model's revision, the precision and any reference passages.
    is_public INTEGER NOT NULL,
    body TEXT NOT NULL -- JSON: model, manifest, reference text, layer norms and settings.
) STRICT;

CREATE TABLE catalog_tables (
    catalog INTEGER PRIMARY KEY REFERENCES catalogs ON DELETE CASCADE,
    recipe TEXT NOT NULL, -- JSON.
    vocabulary TEXT NOT NULL -- JSON: each token's spelling.
) STRICT;

CREATE TABLE specimens (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    catalog INTEGER NOT NULL REFERENCES catalogs ON DELETE CASCADE,
    name TEXT NOT NULL,
    kl REAL NOT NULL,
    agreement REAL NOT NULL,
    delta_nll REAL NOT NULL,
    entropy REAL NOT NULL,
    lens BLOB NOT NULL, -- 8 boosted tokens, then 8 suppressed: each a u32 id and an f32 change, little-endian.
    profile BLOB NOT NULL, -- 512 of i8.
    UNIQUE (catalog, name)
) STRICT;

-- Scans for dose-response curves, which are not listed.
CREATE TABLE probes (
    catalog INTEGER NOT NULL REFERENCES catalogs ON DELETE CASCADE,
    name TEXT NOT NULL,
    kl REAL NOT NULL,
    agreement REAL NOT NULL,
    delta_nll REAL NOT NULL,
    entropy REAL NOT NULL,
    PRIMARY KEY (catalog, name)
) STRICT;

CREATE TABLE replies (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    catalog INTEGER NOT NULL REFERENCES catalogs ON DELETE CASCADE,
    specimen TEXT NOT NULL, -- Empty for the unsteered model.
    most_tokens INTEGER NOT NULL,
    prompt TEXT NOT NULL,
    text TEXT NOT NULL,
    is_stopped INTEGER NOT NULL,
    repetition REAL NOT NULL,
    loss REAL NOT NULL,
    UNIQUE (catalog, specimen, most_tokens, prompt)
) STRICT;

CREATE TABLE picks (
    catalog INTEGER NOT NULL REFERENCES catalogs ON DELETE CASCADE,
    specimen TEXT NOT NULL,
    PRIMARY KEY (catalog, specimen)
) STRICT;

CREATE TABLE peaks (
    catalog INTEGER NOT NULL REFERENCES catalogs ON DELETE CASCADE,
    layer INTEGER NOT NULL,
    passages TEXT NOT NULL, -- A hash of the ids of those that were read.
    records BLOB NOT NULL, -- [neurons, 2 signs, 5]: passage id, start byte, end byte (u32) and activation (f32).
    PRIMARY KEY (catalog, layer)
) STRICT;

-- The shares of larger jobs that were started here.
CREATE TABLE shards (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job TEXT NOT NULL, -- JSON: the settings, the manifest, and a hash of the inputs.
    number INTEGER NOT NULL, -- From 1.
    count INTEGER NOT NULL,
    is_done INTEGER NOT NULL,
    UNIQUE (job, number, count)
) STRICT;

CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    model_name TEXT NOT NULL,
    task TEXT NOT NULL, -- JSON.
    priority INTEGER NOT NULL,
    title TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('queued', 'running', 'done', 'failed', 'cancelled')),
    progress TEXT NOT NULL, -- JSON.
    message TEXT NOT NULL DEFAULT '',
    output TEXT NOT NULL DEFAULT '[]' -- JSON: the texts that it streams.
) STRICT;
CREATE INDEX jobs_by_state ON jobs (state);
