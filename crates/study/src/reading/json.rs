//! JSON as models write it: any quotes or none, comments, stray commas and repeated keys.

/// No answer lies deeper, and the limit bounds the stack.
const DEEPEST: usize = 12;
/// How far to look for the colon after a key without quotes.
const LONGEST_BARE_KEY: usize = 48;

pub(super) enum Value<'a> {
    /// A string, a number or a bare word.
    Text(&'a str),
    List(Vec<Value<'a>>),
    Object(Vec<Entry<'a>>),
}

pub(super) struct Entry<'a> {
    pub name: &'a str,
    pub value: Value<'a>,
}

/// After a failure, `rest` is where it failed: no text is parsed twice.
pub(super) struct Parser<'a> {
    pub rest: &'a str,
    pub comments: Vec<&'a str>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            rest: text,
            comments: Vec::new(),
        }
    }

    /// Parses the object that starts the text.
    pub fn object(&mut self, depth: usize) -> Option<Vec<Entry<'a>>> {
        self.take('{');
        let mut entries = Vec::new();
        loop {
            self.skip_filler();
            if self.take('}') {
                return Some(entries);
            }
            let name = self.name()?;
            self.skip_space();
            if !self.take(':') && !self.take('=') {
                return None;
            }
            let value = self.value(depth, false)?;
            entries.push(Entry { name, value });
        }
    }

    fn list(&mut self, depth: usize) -> Option<Vec<Value<'a>>> {
        self.take('[');
        let mut values = Vec::new();
        loop {
            self.skip_filler();
            if self.take(']') {
                return Some(values);
            }
            values.push(self.value(depth, true)?);
        }
    }

    fn name(&mut self) -> Option<&'a str> {
        if self.rest.starts_with(['"', '\'']) {
            return self.string();
        }
        let end = self.rest.find([':', '=', '{', '}', '\n', '"'])?;
        Some(self.advance(end).trim())
    }

    fn value(&mut self, depth: usize, in_list: bool) -> Option<Value<'a>> {
        self.skip_space();
        match self.rest.bytes().next()? {
            b'{' | b'[' if depth == DEEPEST => None,
            b'{' => self.object(depth + 1).map(Value::Object),
            b'[' => self.list(depth + 1).map(Value::List),
            b'"' | b'\'' => self.string().map(Value::Text),
            b'}' | b']' => None,
            _ => Some(Value::Text(self.bare(in_list))),
        }
    }

    /// A quote ends a string only before punctuation, so an apostrophe does not.
    fn string(&mut self) -> Option<&'a str> {
        let quote = char::from(self.advance(1).as_bytes()[0]);
        for (at, _) in self.rest.match_indices(quote) {
            let after = self.rest[at + 1..].trim_start_matches(' ');
            if after.starts_with([':', ',', '}', ']', '\n', '/', '#', '=', ';']) {
                let content = self.advance(at);
                self.advance(1);
                return Some(content.trim());
            }
        }
        self.advance(self.rest.len());
        None
    }

    /// A bare value runs on over a comma unless a key follows, so that `2,5` is not read as 2.
    fn bare(&mut self, in_list: bool) -> &'a str {
        let ends = |&(at, c): &(usize, char)| match c {
            '\n' | '}' | '{' => true,
            ']' => in_list,
            ',' | ';' => in_list || starts_entry(&self.rest[at + 1..]),
            '/' => self.rest[at + 1..].starts_with(['/', '*']),
            '#' => at > 0,
            // The comma before a key may be missing.
            '"' => self.rest[at + 1..].starts_with('q'),
            _ => false,
        };
        let end = self.rest.char_indices().find(ends);
        self.advance(end.map_or(self.rest.len(), |(at, _)| at))
            .trim()
    }

    /// Skips commas and the ellipsis of the prompt's example.
    fn skip_filler(&mut self) {
        loop {
            self.skip_space();
            if self.rest.starts_with("...") {
                self.advance(3);
            } else if !self.take(',') && !self.take(';') && !self.take('…') {
                return;
            }
        }
    }

    fn skip_space(&mut self) {
        loop {
            self.rest = self.rest.trim_ascii_start();
            let close = match self.rest.as_bytes() {
                [b'/', b'/', ..] | [b'#', ..] => "\n",
                [b'/', b'*', ..] => "*/",
                _ => return,
            };
            let (comment, rest) = self.rest.split_once(close).unwrap_or((self.rest, ""));
            self.comments.push(comment);
            self.rest = rest;
        }
    }

    fn take(&mut self, mark: char) -> bool {
        let after = self.rest.strip_prefix(mark);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }
}

fn starts_entry(text: &str) -> bool {
    let text = text.trim_start_matches(' ');
    if text.starts_with(['"', '\'', '}', '\n', '/', '#', '.', '…']) {
        return true;
    }
    let mut near = text.bytes().take(LONGEST_BARE_KEY);
    matches!(
        near.find(|byte| b":=,;}\n".contains(byte)),
        Some(b':' | b'=')
    )
}
