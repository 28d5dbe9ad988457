//! A key goes where the user meant it to, and is written nowhere.

use crate::server::{Response, Server, completion, error, json_response};
use crate::support::Scratch;

const KEY: &str = "sk-test-0123456789abcdef";

#[test]
fn a_key_that_the_server_echoes_appears_in_no_file_and_no_message() {
    let server = Server::start(|request| match request.number {
        0..3 => json_response(200, completion(&[format!("You sent {}", request.headers)])),
        _ => error(
            401,
            "invalid_api_key",
            &format!("Incorrect API key provided: {KEY}"),
        ),
    });
    let scratch =
        Scratch::asking(&server, "replies = 5", "").with_variable("SURVEYGAP_API_KEY", KEY);
    let outcome = scratch
        .run("--concurrency 1")
        .expect(3, &["Incorrect API key provided: [key]"]);
    assert!(
        server.requests()[0]
            .headers
            .contains(&format!("authorization: Bearer {KEY}"))
    );
    assert!(
        scratch
            .read("out/tables/replies.csv")
            .contains("Bearer [key]")
            && !format!("{outcome:?}").contains(KEY)
    );
    for folder in ["out", "out/tables"] {
        for file in std::fs::read_dir(scratch.path(folder))
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .filter(|path| path.is_file())
        {
            assert!(
                !scratch.read(file.to_str().unwrap()).contains(KEY),
                "{}",
                file.display()
            );
        }
    }
}

#[test]
fn a_providers_key_does_not_go_to_a_study_files_address() {
    let server = Server::answering(|_, _, _| 2);
    Scratch::asking(&server, "replies = 1", "")
        .with_variable("OPENAI_API_KEY", KEY)
        .run("")
        .expect(0, &[]);
    assert!(
        server
            .requests()
            .iter()
            .all(|request| !request.headers.contains("authorization"))
    );
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = Server::answering(|_, _, _| 2);
    let location = format!("location: {}/v1/chat/completions\r\n", elsewhere.url);
    let server = Server::start(move |_| Response::Text(307, location.clone(), String::new()));
    Scratch::asking(&server, "replies = 1", "")
        .with_variable("SURVEYGAP_API_KEY", KEY)
        .run("")
        .expect(2, &["never follow a redirect"]);
    assert_eq!(elsewhere.count(), 0);
}
