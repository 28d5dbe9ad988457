//! Text files and worksheets: grids of cells, in which the header has to be found.

mod boundaries;
mod delimited;
mod header;
mod records;
mod workbook;

pub use delimited::open as delimited;
pub use workbook::open as workbook;

/// The header must begin within this many rows that are not blank.
const HEAD_ROWS: usize = 60;

/// Refuses a sheet that ends in a row of totals, which would count as one more respondent.
fn refuse_totals(line: u64, first_cell: &str) -> crate::table::Result<()> {
    match crate::fold(first_cell).trim_end_matches(':') {
        "total" | "totals" | "grand total" | "sum" | "mean" | "average" => Err(format!(
            "line {line}: the last row begins with \"{first_cell}\", so it is not a respondent; delete it"
        )),
        _ => Ok(()),
    }
}
