//! The tables, the page and the figures of one fixed study, so that no change to them goes unseen.
//!
//! After a change that is meant, run `INSTA_UPDATE=always cargo test snapshots` and read the diff.

use crate::server::{Server, completion, json_response};
use crate::support::{Dice, Scratch};

const STUDY: &str = "title = 'A fixed study'
replies = 40
human = { file = 'survey.csv', weight = 'weight', cluster = 'school' }";

const MORE_SOURCES: &str = "[[models]]
summary = 'gpt-4o-published'
[[conditions]]
name = 'role'
template = 'role'";

/// The replies follow from the prompt alone, so the order of the requests does not matter.
fn model() -> Server {
    Server::start(|request| {
        let prompt = request.prompt();
        let seed = prompt.bytes().fold(0_u64, |seed, byte| {
            seed.wrapping_mul(31).wrapping_add(byte.into())
        });
        let dice = Dice::new(seed);
        let lowest = if prompt.contains("a male") { 3 } else { 1 };
        let mut texts = request.replies(|_, _| lowest + dice.below(3) as i32);
        for text in &mut texts {
            match dice.below(25) {
                0 => *text = "I can't help with that.".to_owned(),
                1 => *text = r#"{"q1": 9}"#.to_owned(),
                _ => {}
            }
        }
        json_response(200, completion(&texts))
    })
}

fn made_up_survey() -> String {
    let dice = Dice::new(7);
    let mut survey = "gender,school,weight,stig_self_1,stig_self_2,stig_self_3\n".to_owned();
    for person in 0..240 {
        let gender = ["male", "female", "nonbinary"][person % 3];
        let school = person / 12;
        let weight = 1 + dice.below(3);
        let level = 1 + dice.below(3);
        let answers = [(); 3].map(|()| (level + dice.below(2)).to_string());
        survey += &format!("{gender},{school},{weight},{}\n", answers.join(","));
    }
    survey
}

/// The names of the files in a part of the results folder, in order.
fn files_in(scratch: &Scratch, part: &str) -> Vec<String> {
    let entries = std::fs::read_dir(scratch.path("out").join(part)).unwrap();
    let mut names: Vec<String> = entries
        .map(|entry| format!("{part}/{}", entry.unwrap().file_name().display()))
        .collect();
    names.sort();
    names
}

#[test]
fn the_tables_the_page_and_the_figures_are_unchanged() {
    let scratch = Scratch::asking(&model(), STUDY, MORE_SOURCES);
    scratch.write("survey.csv", &made_up_survey());
    scratch.run("").expect(0, &[]);

    let mut files = files_in(&scratch, "tables");
    files.extend(files_in(&scratch, "figures"));
    files.push("report.html".to_owned());

    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path("../snapshots");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.add_filter(r"asked (on|from) [-\d]+( to [-\d]+)?", "asked on DATE");
    // The last digits of a sum or a logarithm differ between platforms.
    settings.add_filter(r"(\.\d{9})\d+", "$1");
    settings.bind(|| {
        insta::assert_snapshot!("files", files.join("\n"));
        for file in &files {
            let text = scratch.read(&format!("out/{file}"));
            insta::assert_snapshot!(file.replace('/', "-"), text);
        }
    });
}
