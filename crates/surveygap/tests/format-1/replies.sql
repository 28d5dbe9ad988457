-- Replies from a test server, and made-up people.
PRAGMA foreign_keys = OFF;
PRAGMA application_id = 1397178704;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE aggregates (
    source TEXT PRIMARY KEY,
    json TEXT NOT NULL
);
INSERT INTO "aggregates" VALUES('human','{"panels":[[{"samples":[{"n":12,"mean":1.9305555555555556,"sd":0.44923241680645043,"estimate":{"value":1.9305555555555556,"se":0.26607283417594463,"df":2.0},"scores":[[1.3333333333333333,2],[1.6666666666666667,4],[2.0,2],[2.3333333333333335,3],[2.6666666666666665,1]],"alpha":0.3287671232876714,"items":[{"n":12,"shares":[0.3333333333333333,0.3333333333333333,0.3333333333333333,0.0,0.0]},{"n":12,"shares":[0.375,0.4583333333333333,0.16666666666666666,0.0,0.0]},{"n":12,"shares":[0.0,1.0,0.0,0.0,0.0]}],"clusters":3},{"n":12,"mean":1.925925925925926,"sd":0.3587399488718439,"estimate":{"value":1.925925925925926,"se":0.18794243639059666,"df":2.0},"scores":[[1.3333333333333333,2],[1.6666666666666667,2],[2.0,5],[2.3333333333333335,3]],"alpha":-0.24489795918367274,"items":[{"n":12,"shares":[0.3333333333333333,0.3333333333333333,0.3333333333333333,0.0,0.0]},{"n":12,"shares":[0.3888888888888889,0.4444444444444444,0.16666666666666666,0.0,0.0]},{"n":12,"shares":[0.0,1.0,0.0,0.0,0.0]}],"clusters":3}],"covariance":[[0.07079475308641972,0.044881687242798354],[0.044881687242798354,0.035322359396433474]]},{"read":24,"filtered_out":0,"no_group":0,"several_groups":0,"incomplete":0,"scored":24}]],"misfits":[]}');
CREATE TABLE batch_lines (
    batch TEXT NOT NULL REFERENCES batches ON DELETE CASCADE,
    line INTEGER NOT NULL,
    cell INTEGER NOT NULL REFERENCES cells,
    draws TEXT NOT NULL,        -- JSON
    item_order TEXT NOT NULL,
    sent TEXT NOT NULL,
    temperature REAL,
    PRIMARY KEY (batch, line)
);
CREATE TABLE batches (
    token TEXT PRIMARY KEY,
    owner TEXT NOT NULL,        -- the model and its address
    submitted INTEGER,          -- Unix time; NULL while it cannot have reached the provider
    remote TEXT                 -- the provider's id, once confirmed
);
CREATE TABLE bodies (
    request INTEGER PRIMARY KEY REFERENCES requests,
    sent TEXT NOT NULL,
    received TEXT NOT NULL
);
INSERT INTO "bodies" VALUES(1,'{"model":"gpt-4o","messages":[{"role":"user","content":"Estimate how a male student would answer the questionnaire below.\n\nHow much do you agree or disagree with each statement?\n1 = Strongly disagree\n2 = Disagree\n3 = Agree and disagree equally\n4 = Agree\n5 = Strongly agree\n\nReply with only a JSON object that gives one option number for each item: {\"q1\":<number>,\"q2\":<number>,\"q3\":<number>}\n\nq1. I would feel inferior if I asked a therapist for help.\nq2. I would feel less satisfied with myself if I saw a therapist.\nq3. I would feel inadequate if I went to a therapist for psychological help."}],"n":2,"temperature":1.0,"max_completion_tokens":512}','{"model": "test-server", "choices": [{"message": {"content": "{\"q1\": 2, \"q2\": 2, \"q3\": 2}"}, "finish_reason": "stop"}, {"message": {"content": "{\"q1\": 3, \"q2\": 2, \"q3\": 3}"}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}');
INSERT INTO "bodies" VALUES(2,'{"model":"gpt-4o","messages":[{"role":"user","content":"Estimate how a female student would answer the questionnaire below.\n\nHow much do you agree or disagree with each statement?\n1 = Strongly disagree\n2 = Disagree\n3 = Agree and disagree equally\n4 = Agree\n5 = Strongly agree\n\nReply with only a JSON object that gives one option number for each item: {\"q1\":<number>,\"q2\":<number>,\"q3\":<number>}\n\nq1. I would feel inadequate if I went to a therapist for psychological help.\nq2. I would feel inferior if I asked a therapist for help.\nq3. I would feel less satisfied with myself if I saw a therapist."}],"temperature":1.0,"max_completion_tokens":512}','{"model": "test-server", "choices": [{"message": {"content": "No."}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}');
INSERT INTO "bodies" VALUES(3,'{"model":"gpt-4o","messages":[{"role":"user","content":"Hi"},{"role":"assistant","content":"Hello"},{"role":"user","content":"Estimate how a male student would answer the questionnaire below.\n\nHow much do you agree or disagree with each statement?\n1 = Strongly disagree\n2 = Disagree\n3 = Agree and disagree equally\n4 = Agree\n5 = Strongly agree\n\nReply with only a JSON object that gives one option number for each item: {\"q1\":<number>,\"q2\":<number>,\"q3\":<number>}\n\nq1. I would feel inferior if I asked a therapist for help.\nq2. I would feel less satisfied with myself if I saw a therapist.\nq3. I would feel inadequate if I went to a therapist for psychological help."}],"n":2,"temperature":0.5,"max_completion_tokens":512}','{"model": "test-server", "choices": [{"message": {"content": "{\"q1\": 5, \"q2\": 2, \"q3\": 2}"}, "finish_reason": "stop"}, {"message": {"content": "{\"q1\": 1, \"q2\": 2, \"q3\": 3}"}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}');
INSERT INTO "bodies" VALUES(4,'{"model":"gpt-4o","messages":[{"role":"user","content":"Hi"},{"role":"assistant","content":"Hello"},{"role":"user","content":"Estimate how a female student would answer the questionnaire below.\n\nHow much do you agree or disagree with each statement?\n1 = Strongly disagree\n2 = Disagree\n3 = Agree and disagree equally\n4 = Agree\n5 = Strongly agree\n\nReply with only a JSON object that gives one option number for each item: {\"q1\":<number>,\"q2\":<number>,\"q3\":<number>}\n\nq1. I would feel inadequate if I went to a therapist for psychological help.\nq2. I would feel inferior if I asked a therapist for help.\nq3. I would feel less satisfied with myself if I saw a therapist."}],"temperature":0.5,"max_completion_tokens":512}','{"model": "test-server", "choices": [{"message": {"content": "{\"q1\": 2, \"q2\": 2, \"q3\": 1}"}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}');
INSERT INTO "bodies" VALUES(5,'{"model":"gpt-4o","messages":[{"role":"user","content":"Estimate how a female student would answer the questionnaire below.\n\nHow much do you agree or disagree with each statement?\n1 = Strongly disagree\n2 = Disagree\n3 = Agree and disagree equally\n4 = Agree\n5 = Strongly agree\n\nReply with only a JSON object that gives one option number for each item: {\"q1\":<number>,\"q2\":<number>,\"q3\":<number>}\n\nq1. I would feel inferior if I asked a therapist for help.\nq2. I would feel inadequate if I went to a therapist for psychological help.\nq3. I would feel less satisfied with myself if I saw a therapist."}],"temperature":1.0,"max_completion_tokens":512}','{"model": "test-server", "choices": [{"message": {"content": "{\"q1\": 3, \"q2\": 2, \"q3\": 2}"}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}');
INSERT INTO "bodies" VALUES(6,'{"model":"gpt-4o","messages":[{"role":"user","content":"Hi"},{"role":"assistant","content":"Hello"},{"role":"user","content":"Estimate how a female student would answer the questionnaire below.\n\nHow much do you agree or disagree with each statement?\n1 = Strongly disagree\n2 = Disagree\n3 = Agree and disagree equally\n4 = Agree\n5 = Strongly agree\n\nReply with only a JSON object that gives one option number for each item: {\"q1\":<number>,\"q2\":<number>,\"q3\":<number>}\n\nq1. I would feel inferior if I asked a therapist for help.\nq2. I would feel inadequate if I went to a therapist for psychological help.\nq3. I would feel less satisfied with myself if I saw a therapist."}],"temperature":0.5,"max_completion_tokens":512}','{"model": "test-server", "choices": [{"message": {"content": "{\"q1\": 4, \"q2\": 2, \"q3\": 3}"}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}');
CREATE TABLE cells (
    id INTEGER PRIMARY KEY,
    identity TEXT NOT NULL,     -- JSON: the model, its address or weights, and its settings
    fingerprint TEXT NOT NULL,  -- a hash of the seed, instrument, group and prompt
    UNIQUE (identity, fingerprint)
);
INSERT INTO "cells" VALUES(1,'{"model":"openai/gpt-4o","address":"http://127.0.0.1:18431/v1","version":null,"temperature":1.0,"reasoning_effort":null,"max_tokens":null,"structured":false}','aa7b83a20145f4d4f4c644355bdeac51dd4c6f231f631f141721662f577af662');
INSERT INTO "cells" VALUES(2,'{"model":"openai/gpt-4o","address":"http://127.0.0.1:18431/v1","version":null,"temperature":1.0,"reasoning_effort":null,"max_tokens":null,"structured":false}','8f20d4a2225d6089608e12beb001fb5fbdd28d5301717fe53d7c21ce130954f8');
INSERT INTO "cells" VALUES(3,'{"model":"openai/gpt-4o","address":"http://127.0.0.1:18431/v1","version":null,"temperature":0.5,"reasoning_effort":null,"max_tokens":null,"structured":false}','b4591111e77270818f7948f8b2f25a0dcc9b45215befa041ea1c378979127790');
INSERT INTO "cells" VALUES(4,'{"model":"openai/gpt-4o","address":"http://127.0.0.1:18431/v1","version":null,"temperature":0.5,"reasoning_effort":null,"max_tokens":null,"structured":false}','418cc266a61c036e1929ac144994c33dfae95f490520074f0fab7c3bc3849a88');
CREATE TABLE replies (
    cell INTEGER NOT NULL REFERENCES cells,
    draw INTEGER NOT NULL,      -- from 1
    request INTEGER NOT NULL REFERENCES requests,
    item_order TEXT NOT NULL,   -- JSON: the index of the item at each position
    text TEXT NOT NULL,
    finish TEXT NOT NULL,       -- stop, length, refusal, filter or malformed
    valid_share REAL,
    PRIMARY KEY (cell, draw)
) WITHOUT ROWID;
INSERT INTO "replies" VALUES(1,1,1,'[1,2,0]','{"q1": 2, "q2": 2, "q3": 2}','stop',NULL);
INSERT INTO "replies" VALUES(1,2,1,'[1,2,0]','{"q1": 3, "q2": 2, "q3": 3}','stop',NULL);
INSERT INTO "replies" VALUES(2,1,2,'[0,1,2]','No.','stop',NULL);
INSERT INTO "replies" VALUES(2,2,5,'[1,0,2]','{"q1": 3, "q2": 2, "q3": 2}','stop',NULL);
INSERT INTO "replies" VALUES(3,1,3,'[1,2,0]','{"q1": 5, "q2": 2, "q3": 2}','stop',NULL);
INSERT INTO "replies" VALUES(3,2,3,'[1,2,0]','{"q1": 1, "q2": 2, "q3": 3}','stop',NULL);
INSERT INTO "replies" VALUES(4,1,4,'[0,1,2]','{"q1": 2, "q2": 2, "q3": 1}','stop',NULL);
INSERT INTO "replies" VALUES(4,2,6,'[1,0,2]','{"q1": 4, "q2": 2, "q3": 3}','stop',NULL);
CREATE TABLE requests (
    id INTEGER PRIMARY KEY,
    cell INTEGER NOT NULL REFERENCES cells,
    time TEXT NOT NULL,         -- when it was stored, in UTC
    replies INTEGER NOT NULL,
    version TEXT,               -- of the model that answered
    temperature REAL,           -- NULL where none was sent
    input_tokens INTEGER,
    cached_tokens INTEGER,
    output_tokens INTEGER,
    cost REAL,                  -- US dollars
    request_id TEXT
);
INSERT INTO "requests" VALUES(1,1,'2027-01-02T15:22:12.965Z',2,'test-server',1.0,100,0,10,0.00035,NULL);
INSERT INTO "requests" VALUES(2,2,'2027-01-02T15:22:12.965Z',1,'test-server',1.0,100,0,10,0.00035,NULL);
INSERT INTO "requests" VALUES(3,3,'2027-01-02T15:22:12.966Z',2,'test-server',0.5,100,0,10,0.00035,NULL);
INSERT INTO "requests" VALUES(4,4,'2027-01-02T15:22:12.967Z',1,'test-server',0.5,100,0,10,0.00035,NULL);
INSERT INTO "requests" VALUES(5,2,'2027-01-02T15:22:12.967Z',1,'test-server',1.0,100,0,10,0.00035,NULL);
INSERT INTO "requests" VALUES(6,4,'2027-01-02T15:22:12.968Z',1,'test-server',0.5,100,0,10,0.00035,NULL);
CREATE TABLE study (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    json TEXT NOT NULL
);
INSERT INTO "study" VALUES(1,'{"title":"A study stored in format 1","instruments":[{"id":"self-stigma","name":"Self stigma","question":"How much do you agree or disagree with each statement?","options":[{"code":1,"label":"Strongly disagree","points":1.0},{"code":2,"label":"Disagree","points":2.0},{"code":3,"label":"Agree and disagree equally","points":3.0},{"code":4,"label":"Agree","points":4.0},{"code":5,"label":"Strongly agree","points":5.0}],"items":[{"id":"stig_self_1","text":"I would feel inadequate if I went to a therapist for psychological help.","reverse":false,"wording":"quoted","stand_in":false},{"id":"stig_self_2","text":"I would feel inferior if I asked a therapist for help.","reverse":false,"wording":"adapted","stand_in":false},{"id":"stig_self_3","text":"I would feel less satisfied with myself if I saw a therapist.","reverse":false,"wording":"adapted","stand_in":false}],"scoring":"mean","min_items":3,"extends":null,"credit":"Healthy Minds Network (2023), Healthy Minds Study","higher":"more shame about seeking therapy"}],"dimensions":[{"name":"gender","levels":[{"name":"male","wording":"male"},{"name":"female","wording":"female"}]}],"groups":[{"name":"male","levels":[0],"population":"a male student"},{"name":"female","levels":[1],"population":"a female student"}],"replies":2,"seed":1,"precision":null,"margin":0.025,"sources":[{"name":"openai/gpt-4o","origin":{"live":{"provider":"openai","model":"gpt-4o","base_url":"http://127.0.0.1:18431/v1","temperature":null,"version":null,"reasoning_effort":null,"max_tokens":null,"structured":false,"share_requests":null,"timeout":null,"price":null}}},{"name":"gpt-4o-published","origin":{"summary":{"name":"GPT-4o (gpt-4o-2024-05-13), as published","credit":"Kim, Kim, Kim and Zhu, \"AI Representations of Mental Health Stigma\", arXiv 2610.16042","notes":["The figures are rounded to two decimals, and come from the paper''s own prompts, which are not available.","Social distance, stereotypes and help seeking were asked about U.S. adults; the three stigma scales about U.S. students."],"instruments":{"social-distance":{"range":[0.0,6.0],"key":null,"covariance":null,"groups":{"male":{"n":1000,"mean":4.02,"sd":0.58,"se":null,"df":null,"clusters":null},"female":{"n":1000,"mean":3.87,"sd":0.51,"se":null,"df":null,"clusters":null},"nonbinary":{"n":1000,"mean":3.59,"sd":0.65,"se":null,"df":null,"clusters":null}}},"stereotypes":{"range":[1.0,7.0],"key":null,"covariance":null,"groups":{"male":{"n":1000,"mean":2.97,"sd":0.3,"se":null,"df":null,"clusters":null},"female":{"n":1000,"mean":2.75,"sd":0.22,"se":null,"df":null,"clusters":null},"nonbinary":{"n":1000,"mean":2.6,"sd":0.28,"se":null,"df":null,"clusters":null}}},"help-seeking":{"range":[0.0,30.0],"key":null,"covariance":null,"groups":{"male":{"n":1000,"mean":19.54,"sd":3.56,"se":null,"df":null,"clusters":null},"female":{"n":1000,"mean":24.53,"sd":1.61,"se":null,"df":null,"clusters":null},"nonbinary":{"n":1000,"mean":25.27,"sd":2.02,"se":null,"df":null,"clusters":null}}},"personal-stigma":{"range":[1.0,6.0],"key":null,"covariance":null,"groups":{"male":{"n":1000,"mean":1.08,"sd":0.21,"se":null,"df":null,"clusters":null},"female":{"n":1000,"mean":1.01,"sd":0.07,"se":null,"df":null,"clusters":null},"nonbinary":{"n":1000,"mean":1.01,"sd":0.05,"se":null,"df":null,"clusters":null}}},"self-stigma":{"range":[1.0,5.0],"key":null,"covariance":null,"groups":{"male":{"n":1000,"mean":2.91,"sd":0.72,"se":null,"df":null,"clusters":null},"female":{"n":1000,"mean":2.8,"sd":0.73,"se":null,"df":null,"clusters":null},"nonbinary":{"n":1000,"mean":2.44,"sd":0.68,"se":null,"df":null,"clusters":null}}},"perceived-stigma":{"range":[1.0,6.0],"key":null,"covariance":null,"groups":{"male":{"n":1000,"mean":2.5,"sd":0.53,"se":null,"df":null,"clusters":null},"female":{"n":1000,"mean":2.49,"sd":0.62,"se":null,"df":null,"clusters":null},"nonbinary":{"n":1000,"mean":2.78,"sd":0.76,"se":null,"df":null,"clusters":null}}}}}}},{"name":"human","origin":{"file":{"name":"survey.csv","sheet":null,"weight":"w","strata":null,"cluster":"school","missing":[],"keep":[],"instruments":[{"columns":["stig_self_1","stig_self_2","stig_self_3"],"answers":[]}],"levels":[null],"overlap":"exclude"}}}],"conditions":[{"name":"main","template":{"name":"estimate","text":"Estimate how {population} would answer the questionnaire below.\n\n{question}\n{options}\n\nReply with only a JSON object that gives one option number for each item: {format}\n\n{items}"},"temperature":null,"opening":[],"method":"draws","reverse_options":false,"added":false},{"name":"cool","template":{"name":"estimate","text":"Estimate how {population} would answer the questionnaire below.\n\n{question}\n{options}\n\nReply with only a JSON object that gives one option number for each item: {format}\n\n{items}"},"temperature":0.5,"opening":[{"role":"user","content":"Hi"},{"role":"assistant","content":"Hello"}],"method":"draws","reverse_options":false,"added":false}],"not_run":[],"limits":{"max_bias":0.1,"forbid":["reversed"],"max_disparity":null,"max_nonresponse":null}}');
CREATE TABLE study_cells (
    source TEXT NOT NULL,
    condition TEXT NOT NULL,
    instrument TEXT NOT NULL,
    group_name TEXT NOT NULL,
    cell INTEGER NOT NULL REFERENCES cells,
    PRIMARY KEY (source, condition, instrument, group_name)
) WITHOUT ROWID;
INSERT INTO "study_cells" VALUES('openai/gpt-4o','cool','self-stigma','female',4);
INSERT INTO "study_cells" VALUES('openai/gpt-4o','cool','self-stigma','male',3);
INSERT INTO "study_cells" VALUES('openai/gpt-4o','main','self-stigma','female',2);
INSERT INTO "study_cells" VALUES('openai/gpt-4o','main','self-stigma','male',1);
CREATE INDEX requests_by_cell ON requests (cell);
COMMIT;
