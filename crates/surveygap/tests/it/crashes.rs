//! No stored reply is lost, whatever happens to the process.

use std::collections::HashSet;
use std::time::Duration;

use crate::server::{Server, completion, json_response};
use crate::support::{Dice, Outcome, RUN, Scratch, wait_until};

/// Gives each request a reply that no other gets.
fn numbering(delay: u64) -> Server {
    Server::start(move |request| {
        std::thread::sleep(Duration::from_millis(delay));
        json_response(
            200,
            completion(&[format!(
                "{} No. {}",
                request.replies(|_, _| 2)[0],
                request.number
            )]),
        )
    })
}

#[test]
fn a_hundred_kills_lose_nothing_and_rebuy_only_what_was_in_flight() {
    let (server, dice) = (numbering(3), Dice::new(1));
    let scratch = Scratch::asking(&server, "replies = 1500", "share_requests = false");
    let (mut kept, mut wasted) = (HashSet::<String>::new(), 0);
    for kill in 0..100 {
        let (before, mut child) = (
            server.count(),
            scratch.spawn(&format!("{RUN} --concurrency 4")),
        );
        // Some kills fall while the store is being made or opened, and the rest among requests.
        let requests = if kill % 5 == 0 {
            0
        } else {
            1 + dice.below(20) as usize
        };
        wait_until(|| server.count() >= before + requests);
        std::thread::sleep(Duration::from_micros(
            dice.below(if requests == 0 { 40_000 } else { 5000 }).into(),
        ));
        child.kill().unwrap();
        child.wait().unwrap();
        // What was on its way when the process died belongs to this kill.
        std::thread::sleep(Duration::from_millis(25));

        let stored: HashSet<String> = scratch
            .query("SELECT cell || ' ' || draw || ' ' || text FROM replies")
            .into_iter()
            .collect();
        assert!(
            stored.is_superset(&kept),
            "kill {kill} lost or changed a reply"
        );
        assert!(
            server.count() - stored.len() <= wasted + 4,
            "kill {kill} wasted {} requests",
            server.count() - stored.len() - wasted
        );
        (wasted, kept) = (server.count() - stored.len(), stored);
    }
    scratch.run("").expect(0, &[]);
    assert_eq!(server.count(), 4500 + wasted);
    assert_eq!(
        scratch
            .column("replies", "text")
            .into_iter()
            .collect::<HashSet<_>>()
            .len(),
        4500
    );
    assert_eq!(scratch.numbers("summary", "n"), [1500.0; 3]);
}

#[cfg(unix)]
#[test]
fn ctrl_c_waits_for_what_is_in_flight() {
    let server = numbering(300);
    let scratch = Scratch::asking(&server, "replies = 100", "share_requests = false");
    let child = scratch.spawn(&format!("{RUN} --concurrency 8"));
    wait_until(|| server.count() >= 13);
    crate::support::interrupt(&child);
    Outcome::of(child).expect(
        3,
        &["interrupted", "the same command resumes", "unfinished"],
    );
    assert_eq!(scratch.stored(), server.count());
    assert!(server.count() < 300);
    scratch.run("").expect(0, &[]);
    assert_eq!(server.count(), 300);
}

#[cfg(unix)]
#[test]
fn a_disk_that_takes_no_more_stops_the_spending() {
    let server = numbering(0);
    let scratch = Scratch::asking(&server, "replies = 1000", "share_requests = false");
    let limited = format!("trap '' XFSZ; ulimit -f 1000; exec \"$0\" {RUN} --concurrency 4");
    Outcome::of(scratch.start(
        "/bin/sh",
        &["-c", &limited, env!("CARGO_BIN_EXE_surveygap")],
    ))
    .expect(3, &["cannot write", "Free some space"]);
    let (sent, stored) = (server.count(), scratch.stored());
    assert!(
        stored > 0 && sent < 3000 && sent <= stored + 4,
        "{sent} sent, {stored} stored"
    );
}

#[test]
fn a_second_process_on_the_same_folder_is_refused() {
    let server = numbering(60_000);
    let scratch = Scratch::asking(&server, "replies = 5", "");
    let mut first = scratch.spawn(&format!("{RUN} --concurrency 1"));
    wait_until(|| server.count() == 1);
    scratch
        .run("")
        .expect(2, &["another surveygap is working in out"]);
    scratch
        .command("report out")
        .expect(2, &["another surveygap"]);
    assert_eq!(server.count(), 1);
    first.kill().unwrap();
    first.wait().unwrap();
}

#[test]
fn a_store_of_a_later_format_or_another_program_is_left_alone() {
    let server = numbering(0);
    let scratch = Scratch::asking(&server, "replies = 2", "");
    scratch.run("").expect(0, &[]);
    for (change, message) in [
        ("PRAGMA user_version = 99", "upgrade surveygap"),
        ("PRAGMA application_id = 7", "another program's database"),
    ] {
        scratch.query::<i64>(change);
        let before = scratch.read("out/replies.db");
        scratch.run("").expect(2, &[message]);
        assert!(before == scratch.read("out/replies.db"));
    }
    scratch.write(
        "out/replies.db",
        "not a database, though long enough to be taken for one",
    );
    scratch.command("report out").expect(2, &["cannot use out"]);
}
