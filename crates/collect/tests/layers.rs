//! The modules use one another only as the table on the crate's front page allows.

use std::collections::HashMap;
use std::path::Path;

/// Each module's row in the table, counted from the top.
fn rows() -> HashMap<&'static str, usize> {
    let lines = include_str!("../src/lib.rs").lines();
    let table = lines.filter_map(|line| line.strip_prefix("//! | `")?.split_once("` |"));
    let modules = table
        .enumerate()
        .flat_map(|(row, (names, _))| names.split("`, `").map(move |name| (name, row)));
    modules.collect()
}

fn source_of(path: &Path) -> String {
    match std::fs::read_dir(path) {
        Ok(entries) => entries
            .map(|entry| source_of(&entry.unwrap().path()))
            .collect(),
        Err(_) => std::fs::read_to_string(path).unwrap_or_default(),
    }
}

#[test]
fn each_module_uses_only_lower_layers() {
    let rows = rows();
    assert!(rows.len() > 15);
    for (module, row) in &rows {
        let path = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("src")
            .join(module);
        let source = source_of(&path.with_extension("rs")) + &source_of(&path);
        assert!(!source.is_empty(), "{module}");
        for rest in source.split("crate::").skip(1) {
            let used = rest.split(|c: char| !c.is_alphanumeric()).next().unwrap();
            let is_lower = rows.get(used).is_some_and(|lower| lower > row);
            assert!(used == *module || is_lower, "{module} uses {used:?}");
        }
    }
}
