//! A folder's results stand until better ones come, and its exports no longer than they do.

use crate::server::{Server, error};
use crate::support::Scratch;

fn finished() -> (Server, Scratch) {
    let server = Server::start(|request| match request.body["model"].as_str() {
        Some("gpt-typo") => error(404, "model_not_found", "no such model"),
        _ => request.answered(|_, _| 2),
    });
    let scratch = Scratch::asking(&server, "replies = 20\ncheck.max_disparity = 0.5", "");
    let scratch = scratch.with_variable("OPENAI_BASE_URL", &server.url);
    scratch.run("").expect(0, &[]);
    (server, scratch)
}

#[test]
fn a_run_that_brings_nothing_leaves_the_results_and_their_exports_standing() {
    let (_server, scratch) = finished();
    scratch.command("export out --format tex").expect(0, &[]);
    let files = [
        "report.html",
        "tables/summary.csv",
        "tables/replies.csv",
        "exports/report.tex",
    ];
    let contents = || files.map(|file| scratch.read(&format!("out/{file}")));
    let before = contents();

    let failed = scratch
        .run("--model openai/gpt-typo --json")
        .expect(2, &["still has its earlier results"]);
    assert!(failed.json()["tables"].is_null());
    scratch.command("report out").expect(0, &[]);
    assert!(contents() == before);
    // They stand, but must not pass a gate in place of the run that failed.
    scratch
        .command("check out")
        .expect(1, &["stopped before its first reply"]);

    scratch.run("").expect(0, &["Collected 0 replies"]);
    assert!(contents() == before);
    scratch.command("check out").expect(0, &[]);
}

#[test]
fn another_study_of_the_same_file_name_is_refused_and_a_moved_one_is_not() {
    let (server, scratch) = finished();
    let study = scratch.read("study.toml");
    scratch.write("other/study.toml", &study.replace("student", "nurse"));
    let sent = server.count();
    let other = "run other/study.toml --out out --yes";
    scratch
        .command(other)
        .expect(2, &["another study", "--out", "--replace"]);
    assert_eq!(server.count(), sent);

    scratch.write(
        "moved/renamed.toml",
        &study.replace("replies = 20", "replies = 21"),
    );
    scratch
        .command("run moved/renamed.toml --out out --yes")
        .expect(0, &["Collected 3 replies"]);
    scratch
        .command(&format!("{other} --replace"))
        .expect(0, &["Collected 60 replies"]);
    scratch
        .command("run stigma-adults --out out --yes")
        .expect(2, &["another study"]);
}

#[test]
fn exports_go_when_the_results_change_and_the_users_own_files_stay() {
    // A folder of format 1 has exports, and no record of them.
    for has_record in [true, false] {
        let (_server, scratch) = finished();
        scratch
            .command("export out --format tex,summary,archive,pdf")
            .expect(0, &[]);
        scratch.write("out/exports/my-paper.pdf", "mine");
        let count = || {
            std::fs::read_dir(scratch.path("out/exports"))
                .unwrap()
                .count()
        };
        let before = count();
        scratch.run("").expect(0, &[]);
        assert!(before > 4 && count() == before);
        if !has_record {
            std::fs::remove_file(scratch.path("out/.exported")).unwrap();
        }
        scratch.run("--replies 25").expect(0, &[]);
        assert_eq!(
            (count(), scratch.read("out/exports/my-paper.pdf")),
            (1, "mine".to_owned())
        );
    }
}

#[test]
fn an_export_that_the_user_has_changed_or_that_the_study_reads_stays() {
    let (server, scratch) = finished();
    scratch
        .command("export out --format tex,summary,archive")
        .expect(0, &[]);
    scratch.write("out/exports/report.tex", "my own words");
    scratch.ask(
        &server,
        "replies = 25\nhuman.summary = 'out/exports/summary-m.toml'",
        "",
    );
    for _ in 0..2 {
        scratch.run("").expect(0, &[]);
    }
    assert_eq!(scratch.read("out/exports/report.tex"), "my own words");
    assert!(!scratch.path("out/exports/archive.zip").exists());
}

#[test]
fn an_export_brings_outdated_tables_up_to_date() {
    let (_server, scratch) = finished();
    let files = ["out/results.json", "out/tables/summary.csv"];
    let old = files.map(|file| scratch.read(file));
    scratch.run("--replies 25").expect(0, &[]);
    for (file, text) in files.iter().zip(&old) {
        scratch.write(file, text);
    }
    scratch.command("export out --format tex").expect(0, &[]);
    assert_eq!(scratch.numbers("summary", "n"), [25.0; 3]);
}

#[test]
fn a_folder_of_format_1_is_not_taken_over_by_a_study_that_only_looks_alike() {
    let scratch = Scratch::of_format_1();
    let study = include_str!("../format-1/study.toml");
    scratch.write(
        "study.toml",
        &study
            .replace("A study stored", "Nurses")
            .replace("student", "nurse"),
    );
    scratch.run("").expect(2, &["another study"]);
    scratch.write(
        "study.toml",
        &study.replace("A study stored", "A new title"),
    );
    scratch.run("").expect(0, &["reused 8"]);
}
