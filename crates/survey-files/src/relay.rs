//! Hands rows to a second thread, so that one core splits a file while another takes in its rows.

use std::ops::Range;
use std::sync::mpsc::{SyncSender, sync_channel};

use crate::{Row, Value};

/// A batch is sent once it has this many cells, or this many bytes of text.
const CELLS: usize = 16 << 10;
const TEXT: usize = 256 << 10;

enum Cell {
    Missing,
    Number(f64),
    Text(Range<usize>),
}

#[derive(Default)]
struct Batch {
    /// Each row's number, whether it is a preview, and its cells.
    rows: Vec<(u64, bool, Range<usize>)>,
    cells: Vec<Cell>,
    text: String,
}

pub struct Relay {
    batch: Batch,
    sender: SyncSender<Batch>,
}

/// Runs `read`, and has `visit` see each row that it passes on, in order.
pub fn relay<T>(read: impl FnOnce(&mut Relay) -> T, mut visit: impl FnMut(Row) + Send) -> T {
    let (sender, batches) = sync_channel::<Batch>(2);
    std::thread::scope(|scope| {
        scope.spawn(move || {
            for Batch { rows, cells, text } in batches {
                let mut values = Vec::new();
                for (number, preview, row) in rows {
                    values.clear();
                    values.extend(cells[row].iter().map(|cell| match cell {
                        Cell::Missing => Value::Missing,
                        Cell::Number(number) => Value::Number(*number),
                        Cell::Text(range) => Value::Text(text[range.clone()].into()),
                    }));
                    visit(Row {
                        number,
                        values: &values,
                        preview,
                    });
                }
            }
        });
        let mut relay = Relay {
            batch: Batch::default(),
            sender,
        };
        let result = read(&mut relay);
        relay.send();
        result
    })
}

impl Relay {
    pub fn pass<'a>(
        &mut self,
        number: u64,
        preview: bool,
        values: impl Iterator<Item = &'a Value<'a>>,
    ) {
        let Batch { rows, cells, text } = &mut self.batch;
        let start = cells.len();
        cells.extend(values.map(|value| match value {
            Value::Missing => Cell::Missing,
            Value::Number(number) => Cell::Number(*number),
            Value::Text(own) => {
                text.push_str(own);
                Cell::Text(text.len() - own.len()..text.len())
            }
        }));
        rows.push((number, preview, start..cells.len()));
        if cells.len().max(rows.len()) >= CELLS || text.len() >= TEXT {
            self.send();
        }
    }

    fn send(&mut self) {
        // This fails only if the visitor has panicked, which the scope passes on.
        let _ = self.sender.send(std::mem::take(&mut self.batch));
    }
}
