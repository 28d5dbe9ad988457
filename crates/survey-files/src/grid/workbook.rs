//! Excel and OpenDocument workbooks. An .xlsx file is streamed; the other kinds are read whole.

use std::fs::File;
use std::io::BufReader;
use std::ops::ControlFlow;
use std::path::Path;

use calamine::{Data, Reader, SheetType, SheetVisible, Sheets};

use super::{HEAD_ROWS, header, refuse_totals};
use crate::table::{MAX_COLUMNS, Opened, Result, Rows, Visit, damaged, too_wide};
use crate::{Hints, Value, fold};

/// The cells of a row that are not empty, by rising column.
type Cells = Vec<(usize, Value<'static>)>;

/// A cell's row and column, and what it holds.
type Placed = ((u32, u32), Data);

struct Workbook {
    book: Sheets<BufReader<File>>,
    sheet: String,
    header_rows: usize,
}

pub fn open(path: &Path, hints: Hints) -> Result<Opened> {
    let book = calamine::open_workbook_auto(path).map_err(|cause| {
        format!("it is not a workbook that can be read ({cause}). If it is a .zip archive, unpack it; if it has a password, remove that; otherwise export it again.")
    })?;
    let all: Vec<_> = book
        .sheets_metadata()
        .iter()
        .filter(|sheet| sheet.typ == SheetType::WorkSheet)
        .cloned()
        .collect();
    let chosen = all.iter().filter(|sheet| {
        hints
            .sheet
            .map_or(sheet.visible == SheetVisible::Visible, |name| {
                fold(name) == fold(&sheet.name)
            })
    });

    let mut workbook = Workbook {
        book,
        sheet: String::new(),
        header_rows: 0,
    };
    let mut found = Vec::new();
    for sheet in chosen {
        workbook.sheet.clone_from(&sheet.name);
        let mut rows = Vec::new();
        workbook.each_row(|_, cells| {
            let mut row = vec![String::new(); cells.last().map_or(0, |(column, _)| column + 1)];
            cells
                .iter()
                .for_each(|(column, value)| row[*column] = value.to_string());
            rows.push(row);
            if rows.len() < HEAD_ROWS {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })?;
        if !rows.is_empty() {
            found.push((header::find(&rows, hints.names), &sheet.name));
        }
    }
    let most = found
        .iter()
        .map(|(header, _)| header.matches)
        .max()
        .unwrap_or(0);
    found.retain(|(header, _)| header.matches == most);
    if found.len() != 1 {
        let quoted = |name: &String| format!("\"{name}\"");
        let (problem, names): (_, Vec<_>) = match hints.sheet {
            _ if found.len() > 1 => (
                "several sheets could hold the data".to_owned(),
                found.iter().map(|(_, name)| quoted(name)).collect(),
            ),
            Some(name) => (
                format!("it has no sheet \"{name}\" with data"),
                all.iter().map(|sheet| quoted(&sheet.name)).collect(),
            ),
            None => return Err("its sheets are empty; export or download it again".to_owned()),
        };
        return Err(format!(
            "{problem}. Set `sheet` to one of {}.",
            names.join(", ")
        ));
    }
    let (header, sheet) = found.remove(0);
    Ok((
        header.columns,
        Box::new(Workbook {
            sheet: sheet.clone(),
            header_rows: header.end,
            ..workbook
        }),
    ))
}

impl Workbook {
    /// Visits the rows that are not blank, each with its number.
    fn each_row(&mut self, mut visit: impl FnMut(u64, &Cells) -> ControlFlow<()>) -> Result<()> {
        let (range, mut reader);
        let cells: Box<dyn Iterator<Item = Result<Placed>>> =
            if let Sheets::Xlsx(book) = &mut self.book {
                reader = book.worksheet_cells_reader(&self.sheet).map_err(damaged)?;
                let cells = std::iter::from_fn(|| reader.next_cell().map_err(damaged).transpose());
                Box::new(cells.map(|cell| {
                    cell.map(|cell| (cell.get_position(), cell.get_value().clone().into()))
                }))
            } else {
                range = self.book.worksheet_range(&self.sheet).map_err(damaged)?;
                let (top, left) = range.start().unwrap_or_default();
                Box::new(range.used_cells().map(move |(row, column, data)| {
                    Ok(((top + row as u32, left + column as u32), data.clone()))
                }))
            };
        let (mut current, mut row) = (0, Cells::new());
        for cell in cells.map(Some).chain([None]) {
            let cell = cell.transpose()?;
            if cell
                .as_ref()
                .is_none_or(|((number, _), _)| *number != current)
                && !row.is_empty()
            {
                row.sort_by_key(|(column, _)| *column);
                if visit(u64::from(current) + 1, &row).is_break() {
                    break;
                }
                row.clear();
            }
            let Some(((number, column), data)) = cell else {
                break;
            };
            if (column as usize).max(row.len()) >= MAX_COLUMNS {
                return Err(too_wide());
            }
            current = number;
            row.extend(
                Some((column as usize, value(data))).filter(|(_, value)| *value != Value::Missing),
            );
        }
        Ok(())
    }
}

fn value(data: Data) -> Value<'static> {
    match data {
        Data::Empty => Value::Missing,
        Data::Int(number) => Value::Number(number as f64),
        Data::Float(number) => Value::number(Some(number)),
        Data::String(text) => Value::text(text),
        // Excel turns an answer such as 1-2 into a date, whose serial number must not pass for a code.
        Data::DateTime(time) => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            Value::text(
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
                    .trim_end_matches(" 00:00:00")
                    .to_owned(),
            )
        }
        other => Value::text(other.to_string()),
    }
}

impl Rows for Workbook {
    fn scan(mut self: Box<Self>, wanted: &[usize], visit: &mut Visit) -> Result<()> {
        let mut header_rows = 0..self.header_rows;
        let mut last = (0, Value::Missing);
        self.each_row(|number, cells| {
            if header_rows.next().is_none() {
                let cell = |column| {
                    cells
                        .binary_search_by_key(column, |(column, _)| *column)
                        .map_or(Value::Missing, |at| cells[at].1.clone())
                };
                visit(number, &wanted.iter().map(cell).collect::<Vec<_>>());
                last = (number, cells[0].1.clone());
            }
            ControlFlow::Continue(())
        })?;
        refuse_totals(last.0, &last.1.to_string())
    }
}
