//! Findings as plain tables, which every export format writes the same way.

use std::sync::Arc;

/// A text that many rows share.
pub type Name = Arc<str>;

/// One cell of a table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Datum<'a> {
    /// What cannot be computed.
    Empty,
    /// Text.
    Text(&'a str),
    /// A whole number.
    Integer(i64),
    /// A number at full precision.
    Number(f64),
}

/// A table's name, its columns and its rows.
pub struct Table<'a> {
    /// Its file's name, without the extension.
    pub name: &'static str,
    /// Its columns' names.
    pub columns: Vec<&'static str>,
    /// Its rows.
    pub rows: Box<dyn Iterator<Item = Vec<Datum<'a>>> + 'a>,
}

pub trait Row {
    const TABLE: &'static str;
    const COLUMNS: &'static [&'static str];

    fn data(&self) -> impl Iterator<Item = Datum<'_>>;
}

pub trait ToDatum {
    fn datum(&self) -> Datum<'_>;
}

impl ToDatum for f64 {
    fn datum(&self) -> Datum<'_> {
        if self.is_finite() {
            Datum::Number(self + 0.0)
        } else {
            Datum::Empty
        }
    }
}

impl<T: ToDatum> ToDatum for Option<T> {
    fn datum(&self) -> Datum<'_> {
        self.as_ref().map_or(Datum::Empty, T::datum)
    }
}

macro_rules! data {
    ($variant:ident, |$value:ident| $datum:expr; $($type:ty),+) => {
        $(impl ToDatum for $type {
            fn datum(&self) -> Datum<'_> {
                let $value = self;
                Datum::$variant($datum)
            }
        })+
    };
}

data!(Integer, |value| *value as i64; u64, usize, i32);
data!(Text, |value| value; Name, String, &'static str);
data!(Text, |value| value.name(); study::Verdict, study::Outcome, crate::Fault);

/// Declares a table's row once: its fields are its columns.
macro_rules! row {
    ($(#[$doc:meta])* $name:ident in $table:literal { $($(#[$field_doc:meta])* $field:ident: $type:ty,)+ } $(beside { $($(#[$extra_doc:meta])* $extra:ident: $extra_type:ty,)+ })?) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type,)+
            $($($(#[$extra_doc])* pub $extra: $extra_type,)+)?
        }

        impl $crate::table::Row for $name {
            const TABLE: &'static str = $table;
            const COLUMNS: &'static [&'static str] = &[$(stringify!($field)),+];

            fn data(&self) -> impl Iterator<Item = $crate::Datum<'_>> {
                [$($crate::table::ToDatum::datum(&self.$field)),+].into_iter()
            }
        }
    };
}

pub(crate) use row;
