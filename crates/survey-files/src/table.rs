//! A file of any format as columns and rows.

use std::fs::File;
use std::io::{Cursor, Read, Seek};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use crate::relay::{Relay, relay};
use crate::{Value, fold, grid, sas, spss, stata};

/// Above the limits of Excel, Stata and SAS, and of any survey that we know of.
pub(crate) const MAX_COLUMNS: usize = 200_000;

/// A file that cannot be read. The message names the file, the place and the remedy.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

/// What is wrong, before the file's name is put in front of it.
pub(crate) type Result<T, E = String> = std::result::Result<T, E>;

/// One variable.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Column {
    /// Its name.
    pub name: String,
    /// Other names that it answers to, such as its question.
    pub aliases: Vec<String>,
    /// Its description.
    pub label: Option<String>,
    /// Its codes, each with its label.
    pub value_labels: Vec<(Value<'static>, String)>,
    /// The codes that the file declares missing, in words.
    pub missing: Vec<String>,
}

/// What the caller knows about a file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hints<'a> {
    /// The worksheet.
    pub sheet: Option<&'a str>,
    /// Names of columns, which help to find a header under a title.
    pub names: &'a [&'a str],
}

/// One row's wanted cells.
#[derive(Debug)]
pub struct Row<'a> {
    /// Its line in a text file, its row in a worksheet, or its case number.
    pub number: u64,
    /// The cells, in the order in which their columns were asked for.
    pub values: &'a [Value<'a>],
    /// Whether Qualtrics marks it as a preview or a test, and not a respondent.
    pub preview: bool,
}

pub(crate) type Visit<'v> = dyn FnMut(u64, &[Value]) + 'v;

/// One format's rows. `wanted` rises, without repeats.
pub(crate) trait Rows {
    fn scan(self: Box<Self>, wanted: &[usize], visit: &mut Visit) -> Result<()>;
}

pub(crate) type Opened = (Vec<Column>, Box<dyn Rows>);

/// An open file.
pub struct Table {
    /// The file's name, for messages.
    pub name: String,
    /// Its variables.
    pub columns: Vec<Column>,
    rows: Box<dyn Rows>,
}

impl Table {
    /// Opens a file, whose first bytes tell its format whatever its name.
    pub fn open(path: &Path, hints: Hints) -> Result<Self, Error> {
        Self::named(path.display().to_string(), || {
            let mut file = File::open(path).map_err(|cause| format!("{cause}; check the path"))?;
            let mut start = Vec::new();
            (&mut file)
                .take(32)
                .read_to_end(&mut start)
                .and_then(|_| file.rewind())
                .map_err(|cause| cause.to_string())?;
            let extension = path
                .extension()
                .unwrap_or_default()
                .to_string_lossy()
                .to_lowercase();
            let is_workbook = matches!(
                start[..],
                [b'P', b'K', 3, 4, ..] | [0xD0, 0xCF, 0x11, 0xE0, ..]
            );
            if hints.sheet.is_some() && !is_workbook {
                return Err("it is not a workbook, so it has no sheets; remove `sheet`".to_owned());
            }
            match start[..] {
                [] => Err("it is empty; export or download it again".to_owned()),
                _ if is_workbook => grid::workbook(path, hints),
                [b'$', b'F', b'L', b'2' | b'3', ..] => spss::open(file),
                [0x1F, 0x8B, ..] => {
                    grid::delimited(Box::new(flate2::read::MultiGzDecoder::new(file)), hints)
                }
                _ if start.starts_with(b"<stata_dta>")
                    || matches!(start[..], [102..=115, 0..=2, 1, 0, ..]) =>
                {
                    stata::open(file)
                }
                _ if start.get(12..16) == Some(&[0xC2, 0xEA, 0x81, 0x60]) => sas::open(path),
                _ if start.starts_with(b"HEADER RECORD*") => {
                    Err("it is a SAS transport file; save it as .sas7bdat or CSV".to_owned())
                }
                _ if ["sav", "zsav", "dta", "sas7bdat", "xlsx"].contains(&extension.as_str()) => {
                    Err(damaged(format!(
                        "it does not begin like a .{extension} file"
                    )))
                }
                _ => grid::delimited(Box::new(file), hints),
            }
        })
    }

    /// Opens CSV text that is in memory.
    pub fn from_csv(name: &str, text: Arc<[u8]>, hints: Hints) -> Result<Self, Error> {
        Self::named(name.to_owned(), || {
            grid::delimited(Box::new(Cursor::new(text)), hints)
        })
    }

    fn named(name: String, open: impl FnOnce() -> Result<Opened>) -> Result<Self, Error> {
        let (columns, rows) = guarded(&name, open)?;
        Ok(Self {
            name,
            columns,
            rows,
        })
    }

    /// For each name, the columns that have it or, failing that, have it as an alias.
    pub fn find(&self, names: &[&str]) -> Vec<Vec<usize>> {
        let wanted: Vec<String> = names.iter().map(|name| fold(name)).collect();
        let mut found = vec![(Vec::new(), Vec::new()); names.len()];
        for (index, column) in self.columns.iter().enumerate() {
            let (name, aliases) = (
                fold(&column.name),
                column
                    .aliases
                    .iter()
                    .map(|alias| fold(alias))
                    .collect::<Vec<_>>(),
            );
            for (wanted, (by_name, by_alias)) in wanted.iter().zip(&mut found) {
                if name == *wanted {
                    by_name.push(index);
                } else if aliases.contains(wanted) {
                    by_alias.push(index);
                }
            }
        }
        found
            .into_iter()
            .map(|(by_name, by_alias)| {
                if by_name.is_empty() {
                    by_alias
                } else {
                    by_name
                }
            })
            .collect()
    }

    /// Visits every row that is not blank, with the cells of the `wanted` columns, on another thread.
    /// After an error, the rows seen so far are not the whole file.
    pub fn scan(self, wanted: &[usize], visit: impl FnMut(Row) + Send) -> Result<(), Error> {
        let markers = self.preview_markers();
        let mut read: Vec<usize> = wanted.iter().chain(&markers).copied().collect();
        read.sort_unstable();
        read.dedup();
        let places = |columns: &[usize]| {
            columns
                .iter()
                .map(|column| read.partition_point(|other| other < column))
                .collect::<Vec<_>>()
        };
        let (markers, order) = (places(&markers), places(wanted));
        let read_rows = |relay: &mut Relay| {
            guarded(&self.name, || {
                self.rows.scan(&read, &mut |number, cells| {
                    let preview = markers.iter().any(|&place| marks_preview(&cells[place]));
                    relay.pass(number, preview, order.iter().map(|&place| &cells[place]));
                })
            })
        };
        relay(read_rows, visit)
    }

    /// The columns in which a Qualtrics export marks its previews.
    pub fn preview_markers(&self) -> Vec<usize> {
        match &self.find(&["ResponseId", "StartDate", "Status", "DistributionChannel"])[..] {
            [id, start, status, channel] if !id.is_empty() && !start.is_empty() => {
                [&status[..], channel].concat()
            }
            _ => Vec::new(),
        }
    }
}

fn marks_preview(value: &Value) -> bool {
    const MARKS: [&str; 10] = [
        "1",
        "2",
        "9",
        "17",
        "preview",
        "test",
        "survey preview",
        "survey test",
        "offline survey preview",
        "survey preview spam",
    ];
    let text = value.to_string();
    MARKS.iter().any(|mark| mark.eq_ignore_ascii_case(&text))
}

/// The format libraries trust some of the sizes in a file, so damage can make one panic.
fn guarded<T>(name: &str, work: impl FnOnce() -> Result<T>) -> Result<T, Error> {
    let result = catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(damaged("its sizes contradict each other")));
    result.map_err(|message| Error(format!("{name}: {message}")))
}

pub(crate) fn damaged(cause: impl std::fmt::Display) -> String {
    format!("the file is cut off or damaged ({cause}); export or download it again")
}

pub(crate) fn too_wide() -> String {
    format!("it has more than {MAX_COLUMNS} columns, which is the limit; export fewer")
}

pub(crate) fn described(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}
