//! How the fields of a row become Parquet columns.

use parquet::data_type::ByteArray;

/// A string that is cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub struct Text(ByteArray);

impl Text {
    /// The UTF-8 bytes.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        self.0.data()
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl std::fmt::Display for Text {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&String::from_utf8_lossy(self.as_bytes()))
    }
}

/// The name and SQL type of a column, and whether it can be null.
pub type ColumnType = (&'static str, &'static str, bool);

/// A row of a table. The types in [`rows`](crate::rows) are the only ones.
pub trait Row: Sized {
    /// The name of its table, and of that table's folder.
    const TABLE: &str;
    /// Its columns, in order.
    const COLUMNS: &[ColumnType];

    #[doc(hidden)]
    fn put(self, columns: &mut [Column]);

    #[doc(hidden)]
    fn take(columns: &mut [Column]) -> Option<Self>;
}

/// The buffered values of one column, in the list of its type. Nulls are only in `levels`.
#[derive(Debug, Default)]
#[allow(unreachable_pub, reason = "it seals `Row`")]
pub struct Column {
    pub(crate) booleans: Vec<bool>,
    pub(crate) integers: Vec<i32>,
    pub(crate) bigints: Vec<i64>,
    pub(crate) doubles: Vec<f64>,
    pub(crate) texts: Vec<ByteArray>,
    pub(crate) levels: Vec<i16>,
    next_value: usize,
    next_level: usize,
}

impl Column {
    pub(crate) fn clear(&mut self) {
        self.booleans.clear();
        self.integers.clear();
        self.bigints.clear();
        self.doubles.clear();
        self.texts.clear();
        self.levels.clear();
        (self.next_value, self.next_level) = (0, 0);
    }
}

/// The type of a field.
pub(crate) trait Cell: Sized {
    const SQL_TYPE: &str;
    const IS_NULLABLE: bool = false;

    fn put(self, column: &mut Column);

    /// `None` if the column has no more values.
    fn take(column: &mut Column) -> Option<Self>;
}

macro_rules! cells {
    ($($type:ty: $sql_type:literal in $list:ident, $put:expr, $take:expr;)*) => {$(
        impl Cell for $type {
            const SQL_TYPE: &str = $sql_type;

            #[inline]
            fn put(self, column: &mut Column) {
                column.$list.push($put(self));
            }

            #[inline]
            fn take(column: &mut Column) -> Option<Self> {
                column.next_value += 1;
                column.$list.get_mut(column.next_value - 1).map(std::mem::take).map($take)
            }
        }
    )*};
}

// Spark has no unsigned types, so these keep their bits in signed columns.
cells! {
    bool: "BOOLEAN" in booleans, bool::from, bool::from;
    u32: "INTEGER" in integers, u32::cast_signed, i32::cast_unsigned;
    u64: "BIGINT" in bigints, u64::cast_signed, i64::cast_unsigned;
    i64: "BIGINT" in bigints, i64::from, i64::from;
    f64: "DOUBLE" in doubles, f64::from, f64::from;
    Text: "STRING" in texts, |text: Text| text.0, Text;
}

impl<T: Cell> Cell for Option<T> {
    const SQL_TYPE: &str = T::SQL_TYPE;
    const IS_NULLABLE: bool = true;

    #[inline]
    fn put(self, column: &mut Column) {
        column.levels.push(self.is_some().into());
        if let Some(value) = self {
            value.put(column);
        }
    }

    #[inline]
    fn take(column: &mut Column) -> Option<Self> {
        column.next_level += 1;
        match column.levels.get(column.next_level - 1)? {
            0 => Some(None),
            _ => T::take(column).map(Some),
        }
    }
}
