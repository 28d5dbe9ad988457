//! SAS's .sas7bdat files, with labels from a catalog beside them.

use std::ops::ControlFlow;
use std::path::Path;

use sas7bdat::catalog::normalize_format_name;
use sas7bdat::{
    CellValue, Dataset, IoBackendPreference, OpenOptions, TemporalDecodeOptionsBuilder, ValueKey,
};

use crate::table::{Opened, Result, Rows, Visit, damaged, described};
use crate::{Column, Value};

struct Sas(Dataset);

pub fn open(path: &Path) -> Result<Opened> {
    let mut dataset = Dataset::open_with(
        path,
        OpenOptions::builder()
            .io_backend(IoBackendPreference::Buffered)
            .build(),
    )
    .map_err(damaged)?;
    if let Some(catalog) = [
        path.with_extension("sas7bcat"),
        path.with_file_name("formats.sas7bcat"),
    ]
    .iter()
    .find(|path| path.is_file())
    {
        dataset
            .attach_catalog(catalog)
            .map_err(|cause| format!("its catalog {}: {}", catalog.display(), damaged(cause)))?;
    }
    let columns = dataset.columns().iter().map(|stored| {
        let mut column = Column {
            name: stored.name.clone(),
            label: stored.label.as_deref().and_then(described),
            ..Column::default()
        };
        let set = stored.format.as_deref().and_then(|format| {
            dataset
                .metadata()
                .label_sets
                .get(&normalize_format_name(format))
        });
        for entry in set.iter().flat_map(|set| &set.labels) {
            let code = match &entry.key {
                ValueKey::Numeric(number) => Value::number(Some(*number)),
                ValueKey::Integer(number) => Value::Number((*number).into()),
                ValueKey::String(text) => Value::text(text.clone()),
                ValueKey::Tagged(tag) => {
                    column.missing.push(format!(".{tag} {}", entry.label));
                    continue;
                }
            };
            column.value_labels.push((code, entry.label.clone()));
        }
        column
    });
    Ok((columns.collect(), Box::new(Sas(dataset))))
}

impl Rows for Sas {
    fn scan(self: Box<Self>, wanted: &[usize], visit: &mut Visit) -> Result<()> {
        let dataset = self.0;
        let projection = wanted
            .iter()
            .fold(dataset.projection(), |projection, &column| {
                projection.column_idx(column)
            })
            .build()
            .map_err(damaged)?;
        let as_numbers = TemporalDecodeOptionsBuilder::new()
            .decode_dates(false)
            .decode_datetimes(false)
            .decode_times(false)
            .build();
        let mut number = 0;
        let scan = dataset
            .scan()
            .with_projection(&projection)
            .with_temporal_options(as_numbers)
            .visit_rows(|row| {
                let values = row.iter().take(wanted.len()).map(|cell| match *cell {
                    CellValue::Str(text) => Value::text(text),
                    CellValue::Bytes(bytes) => Value::text(String::from_utf8_lossy(bytes)),
                    CellValue::Int32(number) => Value::Number(number.into()),
                    CellValue::Int64(number) => Value::Number(number as f64),
                    _ => Value::number(cell.as_f64()),
                });
                number += 1;
                visit(number, &values.collect::<Vec<_>>());
                Ok(ControlFlow::Continue(()))
            });
        scan.map_err(damaged)?;
        match dataset
            .metadata()
            .row_count
            .saturating_sub(dataset.metadata().deleted_row_count)
        {
            declared if number < declared => {
                Err(damaged(format!("it has {number} of its {declared} rows")))
            }
            _ => Ok(()),
        }
    }
}
