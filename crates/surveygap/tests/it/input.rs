//! Bad input gets a clear error with the file, the place and the remedy.

use serde_json::json;

use crate::server::{Response, Server};
use crate::support::Scratch;

const STUDY: &str = "instruments = ['self-stigma']\npopulation = 'a {gender} student'\ngroups.gender = ['male', 'female']\n[[models]]\nsummary = 'gpt-4o-published'\n";

#[test]
fn a_fault_in_a_study_file_names_its_line_and_the_remedy() {
    let cases: [(&str, &str, &[&str]); _] = [
        (
            "population",
            "populaton",
            &[
                "study.toml, line 2",
                "unknown key `populaton`",
                "Did you mean `population`?",
            ],
        ),
        (
            "summary =",
            "sumary =",
            &["line 5", "Did you mean `summary`?"],
        ),
        (
            "self-stigma",
            "self-stimga",
            &["line 1", "Did you mean `self-stigma`?"],
        ),
        (
            "self-stigma",
            "mine.toml",
            &["line 1", "there is no file", "mine.toml"],
        ),
        (
            "{gender}",
            "{gendre}",
            &["line 2", "Did you mean `gender`?"],
        ),
        ("{gender} ", "", &["line 2", "{gender} is missing"]),
        ("'female'", "'Male'", &["line 3", "stands twice"]),
        (
            "'a {gender} student'",
            "“a {gender} student”",
            &["line 2", "straight quotes"],
        ),
        (
            "'a {gender} student'",
            "\u{a0}'a {gender} student'",
            &["line 2", "no-break space"],
        ),
        (
            "[[models]]",
            "replies = 0\n[[models]]",
            &["line 4", "from 1 to 1000000"],
        ),
        (
            "summary = 'gpt-4o-published'",
            "id = 'opnai/gpt'",
            &["line 5", "Did you mean `openai`?"],
        ),
        (
            "summary =",
            "temperature = 0.5\nsummary =",
            &["line 5", "`temperature` does not apply"],
        ),
        (
            "'male', 'female'",
            "'men', 'women'",
            &[
                "none of the study's instruments and groups",
                "male, female, nonbinary",
            ],
        ),
    ];
    for (good, bad, message) in cases {
        let scratch = Scratch::new();
        scratch.write("study.toml", &STUDY.replace(good, bad));
        scratch.run("").expect(2, message);
        assert!(!scratch.path("out").exists());
    }
}

#[test]
fn a_missing_study_or_folder_is_named() {
    let scratch = Scratch::new();
    scratch
        .command("run stigma-student")
        .expect(2, &["Did you mean `stigma-students`?"]);
    scratch
        .command("run gone.toml --json")
        .expect(2, &["there is no file", "{\"error\":"]);
    scratch
        .command("report gone")
        .expect(2, &["gone holds no results"]);
    scratch
        .command("run stigma-students --human gone.sav")
        .expect(2, &["gone.sav", "check the path"]);
}

#[test]
fn a_study_file_cannot_send_a_file_from_outside_its_folder() {
    let scratch = Scratch::new();
    scratch.write("private.txt", "private");
    scratch.write(
        "shared/study.toml",
        &format!("system = '../private.txt'\n{STUDY}"),
    );
    scratch
        .command("plan shared/study.toml")
        .expect(2, &["must lie under the study file's folder"]);
}

#[test]
fn a_summary_is_not_compared_under_another_scoring_key() {
    let scratch = Scratch::new();
    scratch.write("study.toml", &STUDY.replace("self-stigma", "mine.toml"));
    let extended = "extends = 'self-stigma'\nid = 'official'\n[[items]]\nid = 'stig_self_2'\ntext = 'The official words.'\n";
    scratch.write("mine.toml", extended);
    scratch.run("").expect(0, &["2.91 (0.72)"]);
    assert!(
        scratch
            .read("out/report.html")
            .contains("1 quoted, 1 adapted, 1 supplied by the study")
    );
    scratch.write("mine.toml", &format!("{extended}reverse = true"));
    scratch.run("").expect(2, &["another scoring key"]);
}

#[test]
fn init_writes_files_that_open_and_overwrites_none() {
    let scratch = Scratch::new();
    for (command, file) in [
        ("init", "study.toml"),
        ("init stigma-adults", "stigma-adults.toml"),
        ("init mine", "mine.toml"),
    ] {
        scratch.command(command).expect(0, &[file]);
        scratch
            .command(&format!("plan {file}"))
            .expect(0, &["Sample prompt", "downloaded on first use"]);
        scratch.command(command).expect(2, &["exists already"]);
    }
    // Its comments are settings that work.
    let uncommented = scratch
        .read("study.toml")
        .replace("\n# ", "\n")
        .replace("file = \"survey.sav\"", "file = \"study.toml\"");
    scratch.write("study.toml", &uncommented);
    scratch.write("system-prompt.txt", "Be kind.");
    scratch
        .command("plan study.toml")
        .expect(0, &["2 conditions", "mini at http://127.0.0.1:8000/v1"]);
}

fn hub(config: serde_json::Value) -> Server {
    Server::start(move |request| {
        let headers = |etag: &str| format!("x-repo-commit: c0ffee\r\netag: \"{etag}\"\r\n");
        match request.line.rsplit('/').next().unwrap() {
            "config.json" => Response::Text(200, headers("a"), config.to_string()),
            "tokenizer_config.json" | "tokenizer.json" => Response::Text(
                200,
                headers("b"),
                json!({ "chat_template": "" }).to_string(),
            ),
            "model.safetensors" => Response::Text(
                200,
                headers(&"0".repeat(64)),
                "not what the hash says".to_owned(),
            ),
            _ => Response::Text(404, String::new(), String::new()),
        }
    })
}

#[test]
fn a_model_that_cannot_be_fetched_or_run_is_refused_before_its_weights_are_kept() {
    let llama = |layers: u32| json!({ "model_type": "llama", "vocab_size": 128_256, "hidden_size": if layers > 1 { 16_384 } else { 16 }, "intermediate_size": 53_248, "num_hidden_layers": layers, "num_attention_heads": 8 });
    let cases = [
        (hub(llama(1260)), 2, "GiB of memory"),
        (
            hub(json!({ "model_type": "gpt2", "architectures": ["GPT2LMHeadModel"] })),
            2,
            "GPT2LMHeadModel (`gpt2`)",
        ),
        (hub(llama(1)), 3, "it arrived damaged"),
        (
            Server::start(|_| Response::Text(401, String::new(), String::new())),
            2,
            "set HF_TOKEN",
        ),
    ];
    for (server, status, message) in cases {
        let scratch = Scratch::new().with_variable("HF_ENDPOINT", &server.url);
        scratch
            .command("run stigma-students --model local/owner/model")
            .expect(status, &["local/owner/model: ", message]);
        assert!(
            !scratch
                .path("hub/hub/models--owner--model/snapshots/c0ffee/model.safetensors")
                .exists()
        );
        assert_eq!(
            server
                .requests()
                .iter()
                .any(|request| request.line.ends_with("safetensors")),
            status == 3
        );
    }
    Scratch::new().command("run stigma-students").expect(
        3,
        &["the download of config.json stopped", "use local/FOLDER"],
    );
    Scratch::new()
        .command("run stigma-students --model local/./gone")
        .expect(2, &["neither a folder nor"]);
}
