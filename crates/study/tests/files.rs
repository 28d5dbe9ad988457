//! The built-ins, item orders, scoring, and the schemas.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use serde_json::Value;
use surveygap_study::builtin::{INSTRUMENT_SCHEMA, Kind, STUDY_SCHEMA};
use surveygap_study::{Instrument, Overrides, Study, Wording};

fn open(name: &str) -> Study {
    Study::open(Path::new(name), &Overrides::default()).unwrap()
}

fn with_instrument(text: &str) -> Result<Instrument, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("mine.toml"), text).unwrap();
    let study = Study::from_toml(
        "instruments = ['mine.toml']\npopulation = 'a person'\nmodels = [{ id = 'openai/m' }]",
        folder.path(),
        &Overrides::default(),
    );
    study
        .map(|mut study| study.instruments.remove(0))
        .map_err(|error| error.0)
}

/// The reference is the paper's Measures sections.
#[test]
fn the_built_in_instruments_are_keyed_as_in_the_paper() {
    let instruments = [
        open("stigma-adults").instruments,
        open("stigma-students").instruments,
    ]
    .concat();
    let shape = |instrument: &Instrument| {
        (
            instrument.items.len(),
            instrument.items.iter().filter(|item| item.reverse).count(),
            instrument.range(),
        )
    };
    let expected = [
        (6, 0, (0.0, 6.0)),
        (7, 3, (1.0, 7.0)),
        (10, 5, (0.0, 30.0)),
        (3, 2, (1.0, 6.0)),
        (3, 0, (1.0, 5.0)),
        (3, 2, (1.0, 6.0)),
    ];
    assert_eq!(instruments.iter().map(shape).collect::<Vec<_>>(), expected);
    assert_eq!(
        instruments
            .iter()
            .flat_map(|instrument| &instrument.items)
            .filter(|item| item.wording == Some(Wording::Quoted))
            .count(),
        9
    );
    // Willing, willing, and four times unwilling; and agreeing with both stigmatizing items.
    assert_eq!(
        instruments[0].score([0, 1, 2, 3, 2, 3].map(Some)),
        Some(4.0)
    );
    assert_eq!(instruments[3].score([0, 5, 0].map(Some)), Some(6.0));
    assert!(
        Kind::ALL
            .iter()
            .all(|kind| kind.names().all(|name| kind.describe(name).is_some()))
    );
}

/// Stored replies depend on these. The reference is a separate ChaCha8 and shuffle, in `tests/test_draws.py`.
#[test]
fn item_orders_never_change() {
    let study = open("stigma-adults");
    let cell = study.cells(&study.sources[0]).last().unwrap();
    assert_eq!(
        [cell.order(1), cell.order(1000)],
        [
            [1, 3, 4, 8, 2, 6, 0, 9, 5, 7],
            [9, 8, 4, 7, 6, 5, 1, 3, 2, 0]
        ]
    );
}

#[test]
fn every_order_is_equally_likely() {
    let (study, mut counts) = (open("stigma-students"), HashMap::<_, f64>::new());
    let cell = study.cells(&study.sources[0]).next().unwrap();
    (1..=6000).for_each(|draw| *counts.entry(cell.order(draw)).or_default() += 1.0);
    // χ² with 5 degrees of freedom passes 20.5 once in a thousand.
    assert!(
        counts.len() == 6
            && counts
                .values()
                .map(|count| (count - 1000.0).powi(2) / 1000.0)
                .sum::<f64>()
                < 20.5
    );
}

#[test]
fn equal_scores_tie_exactly_and_a_partial_sum_is_prorated() {
    let items = "items = [{ id = 'a', text = 'A' }, { id = 'b', text = 'B' }, { id = 'c', text = 'C', reverse = true }]";
    let scale = with_instrument(&format!("id = 'x'\nquestion = 'Q'\nscore = 'sum'\nmin_items = 2\noptions = {{ 1 = '', 2 = '', 3 = '' }}\nrecode = {{ 1 = 0.1, 2 = 0.2, 3 = 0.3 }}\n{items}")).unwrap();
    assert_eq!(
        [
            scale.score([0, 1, 0].map(Some)),
            scale.score([2, 1, 2].map(Some)),
            scale.score([Some(0), Some(2), None])
        ],
        [Some(0.6); 3]
    );
    assert_eq!(scale.score([Some(0), None, None]), None);
}

#[test]
fn an_instrument_that_cannot_be_scored_is_refused() {
    let good = "id = 'x'\nquestion = 'Q'\noptions = { 1 = 'No', 2 = 'Maybe', 3 = 'Yes' }\nitems = [{ id = 'a', text = 'A' }, { id = 'b', text = 'B', reverse = true }]";
    let cases = [
        ("3 = ", "5 = ", "number the options evenly"),
        ("3 = ", "three = ", "not an option code"),
        ("'Yes'", "'no'", "two options have the label"),
        ("'b'", "'A'", "two items have the id"),
        ("reverse", "reversed", "Did you mean `reverse`?"),
        ("question = 'Q'", "", "`question` is missing"),
        (
            "id = 'x'",
            "id = 'x'\nrecode = { 1 = 0, 2 = 1 }",
            "option 3 is not recoded",
        ),
        ("id = 'x'", "id = 'x'\nmin_items = 3", "from 1 to 2"),
        ("id = 'x'", "extends = 'self-stigma'", "has no item `a`"),
    ];
    for (from, to, message) in cases {
        let error = with_instrument(&good.replace(from, to)).unwrap_err();
        assert!(
            error.contains(message) && error.contains("mine.toml"),
            "{error}"
        );
    }
}

/// The parser lists the keys that it knows when it meets one that resembles none.
#[test]
fn the_schemas_have_exactly_the_keys_that_the_parser_knows() {
    let study = |text: &str| {
        Study::from_toml(text, Path::new(""), &Overrides::default())
            .unwrap_err()
            .0
    };
    let cases = [
        (STUDY_SCHEMA, "", study("0 = 1")),
        (
            STUDY_SCHEMA,
            "/properties/models/items",
            study("[[models]]\n0 = 1"),
        ),
        (
            STUDY_SCHEMA,
            "/properties/conditions/items",
            study("[[conditions]]\n0 = 1"),
        ),
        (STUDY_SCHEMA, "/properties/check", study("[check]\n0 = 1")),
        (INSTRUMENT_SCHEMA, "", with_instrument("0 = 1").unwrap_err()),
        (
            INSTRUMENT_SCHEMA,
            "/properties/items/items",
            with_instrument("[[items]]\n0 = 1").unwrap_err(),
        ),
    ];
    for (schema, pointer, error) in cases {
        let schema: Value = serde_json::from_str(schema).unwrap();
        let described: BTreeSet<&str> = schema.pointer(pointer).unwrap()["properties"]
            .as_object()
            .unwrap()
            .keys()
            .map(String::as_str)
            .collect();
        let (_, known) = error
            .lines()
            .next()
            .unwrap()
            .split_once("Choose from: ")
            .unwrap();
        assert_eq!(described, known.trim_end_matches('.').split(", ").collect());
    }
}
