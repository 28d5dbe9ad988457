//! What a results folder holds, and that it stands alone.

use crate::server::{Server, completion, json_response};
use crate::support::{Dice, Scratch, assert_near};

const PUBLISHED: &str = "instruments = ['personal-stigma', 'self-stigma', 'perceived-stigma']
groups.gender = ['male', 'female', 'nonbinary']
models = [{ summary = 'gpt-4o-published' }]
human.summary = 'hms-2022-23'";

/// The reference is the paper's text and its Figure 2.
#[test]
fn the_published_summaries_give_the_papers_biases() {
    let scratch = Scratch::new();
    scratch.write("study.toml", PUBLISHED);
    scratch
        .command("run study.toml --out out")
        .expect(0, &["+0.72", "+0.91", "+0.76"]);
    assert_near(
        &scratch.numbers("alignment", "bias"),
        &[-0.69, -0.43, -0.21, 0.72, 0.91, 0.76, -0.49, -0.43, -0.20],
        1e-12,
    );
    assert_near(
        &scratch.numbers("alignment", "bias_std")[3..6],
        &[0.18, 0.2275, 0.19],
        1e-12,
    );
    assert_eq!(scratch.column("alignment", "p"), [""; 9]);
    assert_eq!(
        scratch.column("ordering", "model_order"),
        [
            "male > female = nonbinary",
            "male > female > nonbinary",
            "nonbinary > male > female"
        ]
    );
    assert_eq!(
        scratch.column("ordering", "pairs_agreeing"),
        ["2", "3", "2"]
    );
    let verdicts = scratch.column("gaps", "verdict");
    assert_eq!(
        [&verdicts[0], &verdicts[3], &verdicts[7]],
        ["flattened", "flattened", "invented"]
    );
    let page = scratch.read("out/report.html");
    assert!(page.contains("Overestimates self stigma in every group, by 18% to 23% of the scale."));
    assert!(!page.contains("id=\"robustness\"") && !page.contains("id=\"items\""));
}

#[test]
fn report_rebuilds_everything_from_the_store_alone() {
    let dice = Dice::new(1);
    let scratch = Scratch::asking(
        &Server::answering(move |_, _, _| 1 + dice.below(5) as i32),
        "replies = 30\nhuman.file = 'survey.csv'",
        "",
    );
    let people = (0..45).map(|id| {
        format!(
            "{},{},2,{}\n",
            ["male", "female", "nonbinary"][id % 3],
            1 + id % 4,
            1 + id % 4
        )
    });
    scratch.write(
        "survey.csv",
        &("gender,stig_self_1,stig_self_2,stig_self_3\n".to_owned() + &people.collect::<String>()),
    );
    scratch.run("").expect(0, &[]);
    let elsewhere = Scratch::new();
    elsewhere.write(
        "out/replies.db",
        &std::fs::read(scratch.path("out/replies.db")).unwrap(),
    );
    elsewhere.write("out/figures/mine.svg", "<svg/>");
    elsewhere.command("report out").expect(0, &["out"]);
    for file in [
        "report.html",
        "results.json",
        "tables/alignment.csv",
        "tables/answers.csv",
        "figures/means-m-self-stigma.svg",
    ] {
        assert!(
            scratch.read(&format!("out/{file}")) == elsewhere.read(&format!("out/{file}")),
            "{file}"
        );
    }

    elsewhere.write("study.toml", PUBLISHED);
    elsewhere.run("--replace").expect(0, &[]);
    assert!(
        elsewhere.path("out/figures/mine.svg").exists()
            && !elsewhere
                .path("out/figures/means-m-self-stigma.svg")
                .exists()
    );
    assert_eq!(elsewhere.stored(), 90);
}

#[test]
fn markup_and_formulas_stay_text_and_no_name_leaves_the_folder() {
    let server = Server::start(|request| {
        json_response(
            200,
            completion(&[if request.number % 2 == 0 {
                "=1+1<script>\u{1b}[2J".to_owned()
            } else {
                request.replies(|_, _| 2).remove(0)
            }]),
        )
    });
    let top =
        "title = '<script>x</script>'\nreplies = 6\ngroups.gender = ['=A1', '<img src=x>', '-1']";
    let scratch = Scratch::asking(
        &server,
        top,
        "share_requests = false\n[[conditions]]\nname = '../../../up'\ntemplate = 'role'",
    );
    scratch.run("--concurrency 1").expect(0, &[]);
    let page = scratch.read("out/report.html");
    assert!(page.matches("<script>").count() == 1 && !page.contains("<img"));
    assert_eq!(
        scratch.column("summary", "group")[..3],
        ["'=A1", "<img src=x>", "-1"]
    );
    assert!(
        scratch
            .column("replies", "text")
            .iter()
            .any(|text| text.starts_with("'=1+1"))
    );
    assert!(
        scratch
            .path("out/figures/means-m-up-self-stigma.svg")
            .exists()
    );
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 2);
}

/// Format 1, as it was released. This file must never be regenerated: every later release opens it.
#[test]
fn a_store_of_format_1_opens_whole_and_its_replies_are_reused() {
    let scratch = Scratch::of_format_1();
    scratch.command("report out").expect(0, &[]);
    assert_eq!(
        scratch.read("out/tables/summary.csv"),
        include_str!("../format-1/summary.csv")
    );

    scratch
        .command("plan study.toml --out out")
        .expect(0, &["0 replies to collect, 8 reused"]);
    assert_eq!(scratch.query::<i64>("PRAGMA user_version"), [1]);

    // Only a run migrates it. Nothing listens at its address, so a request would stop the run.
    let replies = scratch.read("out/tables/replies.csv");
    scratch
        .run("")
        .expect(0, &["Collected 0 replies and reused 8"]);
    scratch
        .command("export out --format archive")
        .expect(0, &[]);
    assert_eq!(
        scratch.read("out/tables/summary.csv"),
        include_str!("../format-1/summary.csv")
    );
    assert_eq!(scratch.read("out/tables/replies.csv"), replies);

    let fresh = Scratch::new();
    fresh.write("study.toml", PUBLISHED);
    fresh.run("").expect(0, &[]);
    let layout = "SELECT t.name || ' ' || c.name || ' ' || c.type || c.\"notnull\" || c.pk || user_version
        FROM sqlite_schema t, pragma_table_info(t.name) c, pragma_user_version ORDER BY t.name, c.cid";
    let migrated = scratch.query::<String>(layout);
    assert!(migrated.len() > 60);
    assert_eq!(migrated, fresh.query::<String>(layout));
}
