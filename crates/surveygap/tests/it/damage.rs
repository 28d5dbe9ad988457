//! A damaged store is named as such, and never gives other figures.

use surveygap::Results;

use crate::server::Server;
use crate::support::{Dice, Scratch};

/// Every table of the folder's results, or why it cannot be opened.
fn tables(scratch: &Scratch) -> Result<String, surveygap::Error> {
    let results = Results::open(&scratch.path("out"))?;
    let mut text = String::new();
    for name in [
        "summary",
        "response",
        "outcomes",
        "alignment",
        "items",
        "replies",
    ] {
        results.table(name, |row| text += &format!("{row:?}"))?;
    }
    Ok(text)
}

#[test]
fn a_flipped_bit_is_named_or_changes_nothing() {
    let answers = Dice::new(1);
    let server = Server::answering(move |_, _, _| 1 + answers.below(5) as i32);
    let scratch = Scratch::asking(&server, "replies = 150\nhuman.summary = 'hms-2022-23'", "");
    scratch.run("").expect(0, &[]);
    let sound = tables(&scratch).unwrap();
    let bytes = std::fs::read(scratch.path("out/replies.db")).unwrap();
    // Most of so small a file is empty.
    let used: Vec<usize> = (0..bytes.len()).filter(|at| bytes[*at] != 0).collect();

    let dice = Dice::new(2);
    let mut named = 0;
    for _ in 0..300 {
        let at = used[dice.below(used.len() as u32) as usize];
        let mut damaged = bytes.clone();
        damaged[at] ^= 1 << dice.below(8);
        scratch.write("out/replies.db", &damaged);
        match tables(&scratch) {
            Ok(found) => assert!(found == sound, "byte {at}"),
            Err(error) => {
                assert!(error.to_string().contains("replies.db"), "{error}");
                named += u32::from(error.to_string().contains("damaged"));
            }
        }
    }
    assert!(named > 50, "{named}");
}

#[test]
fn a_changed_reply_is_named_and_can_be_collected_again() {
    let scratch = Scratch::asking(&Server::answering(|_, _, _| 2), "replies = 5", "");
    scratch.run("").expect(0, &[]);
    scratch.query::<i64>(
        "UPDATE replies SET text = replace(text, ':2', ':3') WHERE cell = 2 AND draw = 4",
    );
    for command in [
        "report out",
        "check out",
        "export out --format xlsx",
        "plan study.toml --out out",
    ] {
        scratch
            .command(command)
            .expect(2, &["damaged", "`replies`", "cell = 2 and draw = 4"]);
    }
    scratch.query::<i64>("DELETE FROM replies WHERE cell = 2 AND draw = 4");
    scratch
        .run("")
        .expect(0, &["Collected 1 reply and reused 14"]);

    scratch.query::<i64>("UPDATE bodies SET received = '' WHERE request = 1");
    assert!(
        scratch
            .command("export out --format archive")
            .stderr
            .contains("damaged")
    );
}

#[test]
fn a_store_of_format_1_with_an_impossible_item_order_is_named() {
    let scratch = Scratch::of_format_1();
    scratch.query::<i64>("UPDATE replies SET item_order = '[0,1,6]'");
    scratch.command("report out").expect(2, &["damaged"]);
}
