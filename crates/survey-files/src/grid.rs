//! Text files and worksheets: grids of cells, in which the header has to be found.

mod delimited;
mod header;
mod records;
mod workbook;

pub use delimited::open as delimited;
pub use workbook::open as workbook;

/// The header must begin within this many rows that are not blank.
const HEAD_ROWS: usize = 60;
