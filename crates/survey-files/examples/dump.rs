//! Prints a file's columns, labels and values as JSON, which the tests compare with other readers'.

use serde_json::{Value as Json, json};
use surveygap_survey_files::{Hints, Table, Value};

fn as_json(value: &Value) -> Json {
    match value {
        Value::Missing => Json::Null,
        Value::Number(number) if number.is_infinite() => json!(number.to_string()),
        Value::Number(number) => json!(number),
        Value::Text(text) => json!(text),
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, names @ ..] = &arguments[..] else {
        return Err("give a file, and perhaps the columns to read".into());
    };
    let (path, sheet) = path
        .split_once('#')
        .map_or((path.as_str(), None), |(path, sheet)| (path, Some(sheet)));
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let table = Table::open(
        path.as_ref(),
        Hints {
            sheet,
            names: &names,
        },
    )?;
    let wanted = if names.is_empty() {
        (0..table.columns.len()).collect()
    } else {
        table.find(&names).concat()
    };
    let columns = wanted
        .iter()
        .map(|&index| &table.columns[index])
        .map(|column| {
            let labels: Vec<Json> = column
                .value_labels
                .iter()
                .map(|(code, label)| json!([as_json(code), label]))
                .collect();
            json!({ "name": column.name, "label": column.label, "value_labels": labels })
        });
    let (columns, mut rows, mut previews): (Vec<Json>, Vec<Json>, _) =
        (columns.collect(), Vec::new(), 0);
    table.scan(&wanted, |row| {
        rows.push(row.values.iter().map(as_json).collect());
        previews += u64::from(row.preview);
    })?;
    println!(
        "{}",
        json!({ "columns": columns, "rows": rows, "previews": previews })
    );
    Ok(())
}
