PRAGMA application_id = 1400127812;
PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE alarm (
    asset TEXT, kind TEXT, sequence INTEGER, time_ms INTEGER, record TEXT, UNIQUE (asset, kind, sequence, time_ms)
);
INSERT INTO "alarm" VALUES('pump','anomaly',1,1772352000000,'{"version":1,"sequence":1,"time_ms":1772352000000,"event":"raised","announced":true,"escalated":false,"alarm":{"asset":"pump","kind":"anomaly","id":"anomaly-0","state":"unacknowledged","active":true,"priority":"low","stale":false,"verdict":null,"began_ms":null,"raised_ms":1772352000000,"cleared_ms":null,"shelved_until_ms":null,"silenced_by":"","silence_reason":"","explanation":{"message":"flow is 4.1 below the expected 32.0","onset_ms":1772352000000,"score":null,"learners":[],"sensors":[]},"handed_over_to":"","handed_over_from":"","exemption":null},"command":null,"note":"","ignored_sensors":[],"unwatched_sensors":[],"renamed_sensors":{},"can_undo_accept":false,"exemptions":[],"commissioning":{"model":"","frozen":false,"can_roll_back":false,"settings":{}}}');
CREATE TABLE changed (
    asset TEXT, start_ms INTEGER, due_ms INTEGER, writes INTEGER, PRIMARY KEY (asset, start_ms)
) WITHOUT ROWID;
INSERT INTO "changed" VALUES('pump',1772359200000,1772784195000,1);
CREATE TABLE description (asset TEXT, time_ms INTEGER, sensors TEXT, UNIQUE (asset, time_ms));
CREATE TABLE health (
    asset TEXT, sensor TEXT, time_ms INTEGER, distance REAL, deviation REAL, expected REAL, spread REAL, highest REAL, lowest REAL, wanders REAL, counter REAL, alarm REAL, reference REAL,
    UNIQUE (asset, sensor, time_ms)
);
CREATE TABLE late (
    asset TEXT, sensor TEXT, time_ms INTEGER, actual REAL, expected REAL, UNIQUE (asset, sensor, time_ms)
);
CREATE TABLE review (asset TEXT, time_ms INTEGER, distance REAL, UNIQUE (asset, time_ms));
CREATE TABLE score (
    asset TEXT, time_ms INTEGER, status TEXT, score REAL, alarm INTEGER, change INTEGER, sensors TEXT, learners TEXT,
    mode INTEGER, UNIQUE (asset, time_ms)
);
INSERT INTO "score" VALUES('pump',1772355600000,'watching',0.25,0,0,'flow','{"t2": 0.25, "rcae": 0.125}',1);
INSERT INTO "score" VALUES('pump',1772359200000,'watching',0.75,0,0,'flow','{"t2": 0.75, "rcae": 0.375}',1);
CREATE TABLE sensor (
    asset TEXT, sensor TEXT, time_ms INTEGER, actual REAL, expected REAL, UNIQUE (asset, sensor, time_ms)
);
INSERT INTO "sensor" VALUES('pump','flow',1772355600000,22.0,21.0);
INSERT INTO "sensor" VALUES('pump','flow',1772359200000,20.0,21.0);
CREATE TABLE summary (
    kind TEXT, width_ms INTEGER, asset TEXT, sensor TEXT, start_ms INTEGER, record TEXT, rows_deleted INTEGER
);
INSERT INTO "summary" VALUES('score',3600000,'pump','',1772352000000,'[1,3.0,true,1,{"rcae":1.5,"t2":3.0},"h.........h.........h.........W.............................",{}]',1);
INSERT INTO "summary" VALUES('score',3600000,'pump','',1772355600000,'[1,0.25,false,1,{"rcae":0.125,"t2":0.25},"h...........................................................",{}]',0);
INSERT INTO "summary" VALUES('sensor',3600000,'pump','flow',1772352000000,'[1,4,23.0,4,21.0,20.0,30.0,20.0,21.0,2.0,1772352000000,"h",[3,3.0,3.0]]',1);
INSERT INTO "summary" VALUES('sensor',3600000,'pump','flow',1772355600000,'[1,1,22.0,1,21.0,22.0,22.0,22.0,21.0,1.0,1772355600000,"h",[1,1.0,1.0]]',0);
INSERT INTO "summary" VALUES('score',86400000,'pump','',1772323200000,'[1,3.0,true,1,{"rcae":1.5,"t2":3.0},"",{"W":30,"h":40}]',0);
INSERT INTO "summary" VALUES('sensor',86400000,'pump','flow',1772323200000,'[1,5,22.8,5,21.0,20.0,30.0,20.0,21.0,1.8,1772352000000,"h",[4,4.0,4.0]]',0);
CREATE INDEX alarm_by_time ON alarm (time_ms);
CREATE INDEX alarm_by_asset ON alarm (asset, time_ms);
CREATE INDEX summary_by_sensor ON summary (kind, width_ms, asset, sensor, start_ms);
COMMIT;
