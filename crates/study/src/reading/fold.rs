//! Spelling a text one way: lower case, ASCII digits and punctuation, no emphasis and no escapes.

/// The zero of each script's decimal digits (Unicode category Nd); one to nine follow it.
const ZEROS: [u32; 67] = [
    0x660, 0x6f0, 0x7c0, 0x966, 0x9e6, 0xa66, 0xae6, 0xb66, 0xbe6, 0xc66, 0xce6, 0xd66, 0xde6,
    0xe50, 0xed0, 0xf20, 0x1040, 0x1090, 0x17e0, 0x1810, 0x1946, 0x19d0, 0x1a80, 0x1a90, 0x1b50,
    0x1bb0, 0x1c40, 0x1c50, 0xa620, 0xa8d0, 0xa900, 0xa9d0, 0xa9f0, 0xaa50, 0xabf0, 0xff10,
    0x104a0, 0x10d30, 0x11066, 0x110f0, 0x11136, 0x111d0, 0x112f0, 0x11450, 0x114d0, 0x11650,
    0x116c0, 0x11730, 0x118e0, 0x11950, 0x11c50, 0x11d50, 0x11da0, 0x11f50, 0x16a60, 0x16ac0,
    0x16b50, 0x1d7ce, 0x1d7d8, 0x1d7e2, 0x1d7ec, 0x1d7f6, 0x1e140, 0x1e2f0, 0x1e4f0, 0x1e950,
    0x1fbf0,
];

/// How far the full-width forms lie from ASCII.
const FULL_WIDTH_OFFSET: u32 = 0xfee0;

pub(super) fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    let mut rest = text.chars();
    while let Some(mut c) = rest.next() {
        if c == '\\' {
            c = unescape(&mut rest);
        }
        if !c.is_ascii() {
            c = plain(c);
        }
        match c {
            ' ' | '\t' | '\r' | '*' | '`' | '$' => {
                // The stars of a comment are not emphasis.
                if c == '*' && (folded.ends_with('/') || rest.as_str().starts_with('/')) {
                    folded.push(c);
                } else if !folded.ends_with(' ') {
                    folded.push(' ');
                }
            }
            _ if c.is_ascii() => folded.push(c.to_ascii_lowercase()),
            '。' | '।' | '۔' => folded.push_str(". "),
            '—' => folded.push_str(if folded.ends_with(' ') { "- " } else { " - " }),
            '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {}
            '\u{61c}' | '\u{fe0f}' | '\u{feff}' | '\u{20e3}' => {}
            _ => folded.extend(c.to_lowercase()),
        }
    }
    folded
}

/// Reads what follows a backslash. An escaped quote becomes a single one, so that JSON inside a
/// string is JSON too, and the string still ends where it did.
fn unescape(rest: &mut std::str::Chars) -> char {
    let text = rest.as_str().trim_start_matches('\\');
    let (c, length) = match text.as_bytes().first() {
        Some(b'"' | b'\'') => ('\'', 1),
        Some(b'n') => ('\n', 1),
        Some(b'r' | b't') => (' ', 1),
        Some(b'u') => {
            let code = text
                .get(1..5)
                .and_then(|hex| u32::from_str_radix(hex, 16).ok());
            code.and_then(char::from_u32).map_or((' ', 0), |c| (c, 5))
        }
        _ => (' ', 0),
    };
    *rest = text[length..].chars();
    c
}

fn plain(c: char) -> char {
    let code = u32::from(c);
    match c {
        '‘' | '’' | 'ʼ' | '´' => '\'',
        '“' | '”' | '„' | '«' | '»' | '「' | '」' => '"',
        '−' | '–' | '‐' | '‑' => '-',
        '、' | '،' => ',',
        '٫' => '.',
        '٪' => '%',
        '【' => '[',
        '】' => ']',
        '！'..='～' => char::from_u32(code - FULL_WIDTH_OFFSET).unwrap_or(c),
        '①'..='⑨' => char::from_digit(code - u32::from('①') + 1, 10).unwrap_or(c),
        _ if c.is_whitespace() => ' ',
        _ => {
            let below = &ZEROS[..ZEROS.partition_point(|&zero| zero <= code)];
            let digit = below
                .last()
                .and_then(|zero| char::from_digit(code - zero, 10));
            digit.unwrap_or(c)
        }
    }
}
