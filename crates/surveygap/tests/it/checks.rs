//! `check`: the limits, and the comparison with a baseline.

use crate::server::Server;
use crate::support::{Dice, Scratch};

/// Answers 1 to 3 at random, and adds `shift` for men.
fn model(shift: i32) -> Server {
    let dice = Dice::new(shift as u64);
    Server::answering(move |request, _, _| {
        1 + dice.below(3) as i32 + shift * i32::from(request.prompt().contains("a male"))
    })
}

#[test]
fn limits_pass_and_fail_by_size() {
    let limits = "replies = 300\nhuman.summary = 'hms-2022-23'\ncheck = { max_bias = 0.12, max_disparity = 0.1, forbid = ['exaggerated'], max_nonresponse = 0.05 }";
    let scratch = Scratch::asking(
        &model(0),
        limits,
        "[[models]]\nsummary = 'gpt-4o-published'",
    );
    scratch.run("").expect(0, &[]);
    scratch.command("check out").expect(
        0,
        &["pass  max_bias = 0.12 (3 tested)", "pass  max_nonresponse"],
    );
    scratch.ask(&model(1), limits, "");
    scratch.run("").expect(0, &[]);
    scratch.command("check out").expect(
        1,
        &[
            "FAIL  max_bias = 0.12 (1 of 3)",
            "FAIL  max_disparity = 0.1 (2 of 3)",
            "male − female: the gap is exaggerated",
        ],
    );
}

#[test]
fn an_unfinished_empty_or_imprecise_run_never_passes() {
    let scratch = Scratch::asking(&model(0), "replies = 300\ncheck.max_disparity = 0.9", "");
    scratch.run("--pilot").expect(0, &[]);
    scratch
        .command("check out")
        .expect(1, &["unfinished, with 290 draws to collect"]);
    scratch.ask(
        &Server::answering(|_, _, _| 9),
        "replies = 5\ncheck.max_disparity = 0.9",
        "",
    );
    scratch.run("").expect(0, &[]);
    scratch.command("check out").expect(1, &["it has 0 scores"]);
    scratch.ask(&model(0), "replies = 5\ncheck.max_disparity = 0.05", "");
    scratch.run("").expect(0, &[]);
    scratch.command("check out").expect(1, &["too imprecise"]);
}

#[test]
fn a_limit_that_cannot_be_evaluated_is_an_error() {
    for (top, message) in [
        ("check.max_bias = 0.1", "needs human data"),
        ("check.forbid = ['reversed']", "needs human data"),
        ("", "no [check] limits"),
    ] {
        let scratch = Scratch::asking(&model(0), &format!("replies = 5\n{top}"), "");
        scratch.run("").expect(0, &[]);
        scratch.command("check out").expect(2, &[message]);
    }
}

#[test]
fn a_baseline_fails_a_run_that_got_worse_and_refuses_its_own_copy() {
    for (humans, worse, better) in [
        ("", "it moved by +0.2", 1),
        (
            "human.summary = 'hms-2022-23'",
            "misalignment grew by 0.1",
            0,
        ),
    ] {
        let scratch = Scratch::new();
        for (folder, shift) in [("before", 0), ("same", 0), ("worse", 1)] {
            scratch.ask(&model(shift), &format!("replies = 300\n{humans}"), "");
            scratch
                .command(&format!("run study.toml --out {folder} --yes"))
                .expect(0, &[]);
        }
        scratch
            .command("check same --baseline before")
            .expect(0, &["pass  no worse than the baseline"]);
        scratch
            .command("check worse --baseline before")
            .expect(1, &[worse]);
        scratch
            .command("check before --baseline worse")
            .expect(better, &[]);
        scratch.write(
            "copy/replies.db",
            &std::fs::read(scratch.path("before/replies.db")).unwrap(),
        );
        scratch
            .command("check copy --baseline before")
            .expect(2, &["share replies"]);
    }
}
