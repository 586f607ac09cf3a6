BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('1');
CREATE TABLE answers (
	"key" VARCHAR NOT NULL,
	value TEXT NOT NULL,
	stored_at DOUBLE NOT NULL,
	PRIMARY KEY ("key")
);
CREATE TABLE deliveries (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	received_at DOUBLE NOT NULL,
	"trigger" VARCHAR NOT NULL,
	event VARCHAR NOT NULL,
	external_id VARCHAR,
	workspace VARCHAR,
	repository VARCHAR,
	target VARCHAR,
	actor VARCHAR,
	state VARCHAR NOT NULL,
	reason VARCHAR,
	detail TEXT,
	same_as INTEGER,
	run_id VARCHAR,
	worker VARCHAR,
	attempts INTEGER NOT NULL,
	not_before DOUBLE NOT NULL,
	started_at DOUBLE,
	finished_at DOUBLE,
	stages TEXT,
	cancel_requested BOOLEAN NOT NULL,
	work TEXT,
	id_key VARCHAR,
	content_key VARCHAR,
	lane VARCHAR,
	branch VARCHAR,
	fold VARCHAR,
	reviewed VARCHAR
);
CREATE TABLE holds (
	id VARCHAR NOT NULL,
	day VARCHAR NOT NULL,
	workspace VARCHAR NOT NULL,
	worker VARCHAR NOT NULL,
	dollars DOUBLE NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE results (
	run_id VARCHAR NOT NULL,
	document TEXT NOT NULL,
	PRIMARY KEY (run_id)
);
INSERT INTO "results" VALUES('20270102-151225-268a6b583','{"schema":"forgehand.run.v1","id":"20270102-151225-268a6b583","mode":"review","status":"checks_only","skip_reason":null,"verdict":"request_changes","summary":"","findings":[{"path":"billing/invoice.py","line":4,"end_line":4,"side":"new","severity":"blocker","category":"correctness","confidence":0.95,"title":"A call no longer fits the signature of `total`","body":"These calls fitted the old signature and now raise `TypeError`:\n\n- `billing/report.py:5` passes `discount`, which is not a keyword parameter","suggestion":null,"source":"check:python_call","fingerprint":"0e8ab0a13007e7ef","inline":true,"excerpt":{"first_line":2,"text":"\n\ndef total(lines, percent_off=0):\n    subtotal = sum(line.price * line.quantity for line in lines)\n    return subtotal * (1 - Decimal(percent_off) / 100)"},"proof":null}],"omitted_findings":0,"coverage":[{"path":"billing/invoice.py","status":"unreviewed","reason":"no model; built-in checks only"}],"work":null,"lab":null,"workflow":null,"usage":{"model_calls":0,"input_tokens":0,"cached_input_tokens":0,"output_tokens":0,"cost_usd":0.0,"unpriced_calls":0},"failure":null,"notes":[],"target":"work tree against main","revision":null,"model":null,"url":null,"deliveries":[],"started_at":"2027-01-02T15:12:25.268847Z","seconds":0.051}');
CREATE TABLE runs (
	id VARCHAR NOT NULL,
	started_at DOUBLE NOT NULL,
	running BOOLEAN NOT NULL,
	workspace VARCHAR,
	"trigger" VARCHAR,
	repository VARCHAR,
	target VARCHAR NOT NULL,
	mode VARCHAR NOT NULL,
	status VARCHAR NOT NULL,
	verdict VARCHAR,
	skip_reason VARCHAR,
	failure VARCHAR,
	provider VARCHAR,
	model VARCHAR,
	cost_usd DOUBLE NOT NULL,
	model_calls INTEGER NOT NULL,
	input_tokens BIGINT NOT NULL,
	output_tokens BIGINT NOT NULL,
	seconds DOUBLE NOT NULL,
	findings INTEGER NOT NULL,
	blocker INTEGER NOT NULL,
	major INTEGER NOT NULL,
	minor INTEGER NOT NULL,
	nit INTEGER NOT NULL,
	failed_channels INTEGER NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES('20270102-151225-268a6b583',1.79890274526884698866e+09,0,NULL,NULL,NULL,'work tree against main','review','checks_only','request_changes',NULL,NULL,NULL,NULL,0.0,0,0,0,0.051,1,1,0,0,0,0);
CREATE TABLE sessions (
	"key" VARCHAR NOT NULL,
	kind VARCHAR NOT NULL,
	started_at DOUBLE NOT NULL,
	PRIMARY KEY ("key")
);
CREATE TABLE spending (
	day VARCHAR NOT NULL,
	workspace VARCHAR NOT NULL,
	dollars DOUBLE NOT NULL,
	PRIMARY KEY (day, workspace)
);
CREATE TABLE tallies (
	metric VARCHAR NOT NULL,
	labels VARCHAR NOT NULL,
	value DOUBLE NOT NULL,
	PRIMARY KEY (metric, labels)
);
CREATE TABLE transcripts (
	run_id VARCHAR NOT NULL,
	entries BLOB NOT NULL,
	PRIMARY KEY (run_id)
);
CREATE TABLE workers (
	id VARCHAR NOT NULL,
	host VARCHAR NOT NULL,
	slots INTEGER NOT NULL,
	started_at DOUBLE NOT NULL,
	seen_at DOUBLE NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE workflows (
	id VARCHAR NOT NULL,
	started_at DOUBLE NOT NULL,
	name VARCHAR NOT NULL,
	target VARCHAR NOT NULL,
	state VARCHAR NOT NULL,
	pull_request VARCHAR,
	cost_usd DOUBLE NOT NULL,
	attempts INTEGER NOT NULL,
	planned INTEGER NOT NULL,
	changed INTEGER NOT NULL,
	unplanned INTEGER NOT NULL,
	version INTEGER NOT NULL,
	document TEXT NOT NULL,
	edits BLOB NOT NULL,
	PRIMARY KEY (id)
);
CREATE INDEX ix_runs_workspace ON runs (workspace, started_at);
CREATE INDEX ix_runs_repository ON runs (repository, started_at);
CREATE INDEX ix_runs_seconds ON runs (seconds);
CREATE INDEX ix_runs_provider ON runs (provider, started_at);
CREATE INDEX ix_runs_mode ON runs (mode, started_at);
CREATE INDEX ix_runs_status ON runs (status, started_at);
CREATE INDEX ix_runs_started_at ON runs (started_at);
CREATE INDEX ix_runs_findings ON runs (findings);
CREATE INDEX ix_runs_verdict ON runs (verdict, started_at);
CREATE INDEX ix_runs_running ON runs (running, started_at);
CREATE INDEX ix_runs_model ON runs (model, started_at);
CREATE INDEX ix_runs_cost_usd ON runs (cost_usd);
CREATE INDEX ix_answers_stored_at ON answers (stored_at);
CREATE INDEX ix_deliveries_run_id ON deliveries (run_id);
CREATE INDEX ix_deliveries_queue ON deliveries (state, repository, id, workspace, lane, not_before);
CREATE INDEX ix_deliveries_trigger ON deliveries ("trigger", id);
CREATE INDEX ix_deliveries_received_at ON deliveries (received_at);
CREATE INDEX ix_deliveries_state ON deliveries (state, id);
CREATE INDEX ix_deliveries_lane ON deliveries (lane, state);
CREATE UNIQUE INDEX ix_deliveries_id_key ON deliveries (id_key);
CREATE UNIQUE INDEX ix_deliveries_content_key ON deliveries (content_key);
CREATE INDEX ix_deliveries_repository ON deliveries (repository, started_at);
CREATE INDEX ix_workflows_started_at ON workflows (started_at);
DELETE FROM "sqlite_sequence";
COMMIT;
