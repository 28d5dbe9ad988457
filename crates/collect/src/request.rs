//! A request to a hosted model, and the record of one that may have been billed for nothing.

/// A request, ready to send.
#[derive(Clone, Debug)]
pub struct Request {
    pub cell: i64,
    pub draws: Vec<u32>,
    pub order: Vec<usize>,
    pub body: String,
    pub temperature: Option<f64>,
    /// The most that it can cost in US dollars; 0 where the price is unknown.
    pub ceiling: f64,
}

/// An entry in the store's journal: something was sent, and no reply of it is stored.
#[derive(Clone, Debug)]
pub struct JournalEntry {
    pub cell: i64,
    /// The draws whose replies are lost. It is empty where only money is in doubt.
    pub draws: Vec<u32>,
    /// The most that it can have cost in US dollars.
    pub ceiling: f64,
}

impl Request {
    /// The entry that stands for it until its replies are stored.
    pub fn entry(&self) -> JournalEntry {
        JournalEntry {
            cell: self.cell,
            draws: self.draws.clone(),
            ceiling: self.ceiling,
        }
    }

    /// Its entry when what became of it cannot have depended on the model's answer.
    pub fn entry_for_money(&self) -> JournalEntry {
        JournalEntry {
            draws: Vec::new(),
            ..self.entry()
        }
    }
}
