//! Survey files: the same result however they were saved, an account of every row, and no guessing.

use crate::server::Server;
use crate::support::{Scratch, assert_near};

const STUDY: &str = "instruments = ['self-stigma']\ngroups.gender = ['male', 'female']\n[human]\nfile = 'survey.csv'\n";
const HEADER: &str = "id,gender,stig_self_1,stig_self_2,stig_self_3,w";
const LABELS: [&str; 5] = [
    "Strongly disagree",
    "Disagree",
    "Agree and disagree equally",
    "Agree",
    "Strongly agree",
];

/// Twelve men who answer 1, 2 and 3 throughout, weighted 0.5, 1.5 and 2.5; and twelve women who answer 2, 4 and 5.
fn rows(answer: impl Fn(usize) -> String) -> Vec<String> {
    let row = |id: usize| {
        let (gender, code) = if id < 12 {
            ("male", [1, 2, 3][id % 3])
        } else {
            ("female", [2, 4, 5][id % 3])
        };
        format!(
            "person{id},{gender},{0},{0},{0},{1}.5",
            answer(code),
            id % 3
        )
    };
    (0..24).map(row).collect()
}

fn clean() -> String {
    format!("{HEADER}\n{}\n", rows(|code| code.to_string()).join("\n"))
}

fn with_file(content: &(impl AsRef<[u8]> + ?Sized), settings: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("study.toml", &format!("{STUDY}{settings}"));
    scratch.write("survey.csv", content);
    scratch
}

#[test]
fn a_file_gives_the_same_means_however_it_was_saved() {
    let body = |answer: &dyn Fn(usize) -> String, prefix: &str| {
        rows(answer)
            .iter()
            .map(|row| format!("{prefix}{row}\n"))
            .collect::<String>()
    };
    let codes = body(&|code| code.to_string(), "");
    let texts = [
        clean(),
        format!("\u{FEFF}{}", clean().replace('\n', "\r\n")),
        clean().replace('\n', "\r"),
        format!("sep=;\n{}", clean().replace(',', ";").replace('.', ",")),
        clean().replace(',', "\t").to_uppercase(),
        clean()
            .replace(',', " , ")
            .replace("\nperson3", "\n\n,,,,,\n   \nperson3"),
        clean()
            .lines()
            .map(|line| format!("\"{}\",\n", line.replace(',', "\",\"")))
            .collect(),
        format!("Our survey, wave 2\nExported 2 January\n\n{}", clean()),
        format!("{HEADER}\n{}", body(&|code| format!("{code}.0"), "")),
        format!(
            "{HEADER}\n{}",
            body(
                &|code| LABELS[code - 1].to_lowercase().replace(' ', "\u{A0}"),
                ""
            )
        ),
        format!(
            "{HEADER}\n{}",
            body(&|code| format!("{code} = {}", LABELS[code - 1]), "")
        ),
        // Google Forms.
        format!(
            "Timestamp,Gender,Do you agree? [stig_self_1],Do you agree? [stig_self_2],Do you agree? [stig_self_3],w\n{codes}"
        ),
        // SurveyMonkey.
        format!(
            "Respondent ID,Gender,Do you agree?,,,w\n,Response,stig_self_1,stig_self_2,stig_self_3,Open-Ended Response\n{codes}"
        ),
        // Qualtrics, with two and three header rows and a preview.
        format!(
            "StartDate,Status,ResponseId,{HEADER}\nStart Date,Response Type,Response ID,,Your gender,A,B,C,\n2026-01-01,Survey Preview,R_0,x,male,5,5,5,9\n{}",
            body(&|code| code.to_string(), "2026-01-02,IP Address,R_1,")
        ),
        format!(
            "{HEADER}\nWho,Your gender,A,B,C,Weight\n{}\n{codes}",
            ["\"{\"\"ImportId\"\":\"\"QID\"\"}\""; 6].join(",")
        ),
    ];
    let utf_16: Vec<u8> = format!("\u{FEFF}{}", clean().replace(',', "\t"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let latin_1: Vec<u8> = clean()
        .bytes()
        .map(|byte| if byte == b'p' { 0xE9 } else { byte })
        .collect();
    for content in texts
        .into_iter()
        .map(String::into_bytes)
        .chain([utf_16, latin_1])
    {
        let scratch = with_file(&content, "weight = 'w'");
        println!("{:.300}", String::from_utf8_lossy(&content));
        scratch.run("").expect(0, &[]);
        // By hand: (0.5 + 3 + 7.5) / 4.5 and (1 + 6 + 12.5) / 4.5.
        assert_near(
            &scratch.numbers("summary", "mean"),
            &[11.0 / 4.5, 19.5 / 4.5],
            1e-12,
        );
        assert_eq!(scratch.numbers("summary", "n"), [12.0; 2]);
    }
}

#[test]
fn nothing_is_guessed_and_nothing_is_sent_until_the_file_is_sound() {
    let server = Server::answering(|_, _, _| 2);
    let cases: [(&str, &str, &[&str]); _] = [
        (
            "male,3,3",
            "male,-99,3",
            &[
                "`stig_self_1` holds `-99` in 4 rows (first in row 4)",
                "missing = [-99]",
            ],
        ),
        (
            "female,5,",
            "female,Don't know,",
            &["missing = [\"Don't know\"]"],
        ),
        (
            "stig_self_2,",
            "stig_self2,",
            &[
                "there is no column `stig_self_2`",
                "Did you mean `stig_self2`?",
            ],
        ),
        ("id,", "Stig_Self_3,", &["names both column 1 and column 5"]),
        (
            "1,1,0.5\nperson1,",
            "1,1,-1\nperson1,",
            &["column `w` lacks a weight", "row 2 holds `-1`"],
        ),
        (
            "1,1,0.5\nperson1,",
            "1,1,\nperson1,",
            &["column `w` lacks a weight", "row 2 holds nothing"],
        ),
        (
            "1,1,0.5\nperson1,",
            "1,1,\"1,234\"\nperson1,",
            &["decimals or thousands"],
        ),
        (
            "female",
            "woman",
            &[
                "the group `female` matches nobody",
                "`woman` in 12 rows",
                "[human.groups.gender]",
            ],
        ),
        ("person5,", "Smith, J.,", &["line 7", "7 fields"]),
        (
            "person23,female,5,5,5,2.5\n",
            "person23,female,5",
            &["line 25", "cut off"],
        ),
        (
            "person23,female,5,5,5,2.5\n",
            "Total,,70,70,70,40\n",
            &["line 25", "not a respondent"],
        ),
    ];
    for (good, bad, message) in cases {
        let scratch = Scratch::asking(
            &server,
            "groups.gender = ['male', 'female']\nhuman = { file = 'survey.csv', weight = 'w' }",
            "",
        );
        scratch.write("survey.csv", &clean().replace(good, bad));
        scratch
            .run("")
            .expect(2, message)
            .expect(2, &["survey.csv:"]);
        assert!(!scratch.path("out").exists());
    }
    assert_eq!(server.count(), 0);
}

#[test]
fn every_row_is_accounted_for_and_none_is_kept() {
    let extra = [
        "secret1,other,1,1,1,1",
        "secret2,both,1,1,1,1",
        "secret3,male,NA,-99,1,1",
        "dropped,male,7,7,7,1",
        "secret4,male,1,1,1,0",
    ];
    let kept: Vec<String> = (0..24)
        .map(|id| format!("person{id}"))
        .chain((1..5).map(|id| format!("secret{id}")))
        .collect();
    let settings = format!(
        "weight = 'w'\nmissing = [-99]\nkeep.id = {kept:?}\n[human.groups.gender]\nmale.gender = ['male', 'both']\nfemale.gender = ['female', 'both']"
    );
    let scratch = with_file(&(clean() + &extra.join("\n")), &settings);
    scratch
        .run("")
        .expect(0, &["in no group: gender = `other` (1 row)", "rows read"]);
    let account = [
        "read",
        "filtered_out",
        "no_group",
        "several_groups",
        "incomplete",
        "scored",
    ]
    .map(|column| scratch.numbers("rows", column)[0]);
    assert_eq!(account, [29.0, 2.0, 1.0, 1.0, 1.0, 24.0]);
    assert_eq!(scratch.numbers("item_means", "n")[..3], [12.0, 12.0, 13.0]);
    assert!(
        ["out/replies.db", "out/report.html", "out/results.json"]
            .iter()
            .all(|file| !scratch.read(file).contains("dropped"))
    );

    scratch.write(
        "study.toml",
        &format!("{STUDY}overlap = 'first'\n{settings}"),
    );
    scratch.run("").expect(0, &[]);
    assert_eq!(scratch.numbers("summary", "n"), [13.0, 12.0]);
}

#[test]
fn a_group_under_ten_people_leaves_no_statistics() {
    let scratch = with_file(
        &clean()
            .replace("person1", "\n")
            .replacen("\n\n3,female", "\nx,other", 1)
            .lines()
            .filter(|line| line.split(',').count() == 6)
            .take(22)
            .collect::<Vec<_>>()
            .join("\n"),
        "weight = 'w'",
    );
    scratch.run("").expect(0, &[]);
    assert_eq!(scratch.column("summary", "mean")[1], "");
    assert!(
        scratch
            .column("items", "group")
            .iter()
            .all(|group| group == "male")
    );
    let stored: serde_json::Value =
        serde_json::from_str(&scratch.query::<String>("SELECT json FROM aggregates")[0]).unwrap();
    let (panel, women) = (
        &stored["panels"][0][0],
        &stored["panels"][0][0]["samples"][1],
    );
    assert!(
        women["scores"].is_null()
            && women["mean"].is_null()
            && women["items"][0]["shares"] == serde_json::json!([])
            && panel["covariance"][1][1] == 0.0
    );
}

#[test]
fn a_files_own_codes_can_be_mapped_and_an_item_that_runs_the_other_way_is_flagged() {
    let scratch = with_file(
        &clean(),
        "[human.answers]\nself-stigma = { 1 = 5, 2 = 4, 3 = 3, 4 = 2, 5 = 1 }",
    );
    scratch.run("").expect(0, &[]);
    assert_near(
        &scratch.numbers("summary", "mean"),
        &[4.0, 7.0 / 3.0],
        1e-12,
    );
    let against: String = (0..24)
        .map(|id| {
            format!(
                "{id},{},{1},{1},{2},1\n",
                ["male", "female"][id % 2],
                1 + id % 5,
                5 - id % 5
            )
        })
        .collect();
    with_file(&format!("{HEADER}\n{against}"), "")
        .run("")
        .expect(0, &["stig_self_3 correlates negatively (-1.00)"]);
}

#[test]
fn an_exported_summary_stands_in_for_the_rows() {
    let scratch = with_file(
        &clean(),
        "weight = 'w'\ncluster = 'w'\n[[models]]\nsummary = 'gpt-4o-published'",
    );
    scratch.run("").expect(0, &[]);
    let from_rows = scratch.read("out/tables/gaps.csv");
    scratch
        .command("export out --format summary")
        .expect(0, &["summary-human.toml"]);
    scratch.write(
        "study.toml",
        &(STUDY.replace(
            "file = 'survey.csv'",
            "summary = 'out/exports/summary-human.toml'",
        ) + "[[models]]\nsummary = 'gpt-4o-published'"),
    );
    scratch.run("").expect(0, &[]);
    assert_eq!(scratch.read("out/tables/gaps.csv"), from_rows);
}

#[test]
fn inspect_lists_columns_and_codes_but_not_ids() {
    let outcome = with_file(&clean(), "")
        .command("inspect survey.csv")
        .expect(
            0,
            &[
                "24 rows and 6 columns",
                "12  female",
                "more than 20 different values",
            ],
        );
    assert!(!outcome.stdout.contains("person"));
}
