//! One view of a pickle and of JSON, which hold a dump under the same keys.

use std::hash::Hash;

use proftool_pickle::{Id, Pickle};
use serde_json::Value;

/// Far more than any dict or list of one entry has. A pickle can use one huge container in every entry.
const MAX_ITEMS: usize = 1024;

/// A value. One of another type than is asked for has no fields, items, text or number.
pub(super) trait Node<'a>: Copy {
    /// The same for a value that the file holds once and uses many times.
    type Identity: Hash + Eq + Clone;

    fn identity(self) -> Self::Identity;
    fn fields(self) -> impl Iterator<Item = (&'a str, Self)>;
    fn list(self) -> Option<impl Iterator<Item = Self>>;
    fn text(self) -> Option<&'a str>;
    /// A flag is 0 or 1.
    fn integer(self) -> Option<i64>;

    fn few_fields(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.fields().take(MAX_ITEMS)
    }

    fn few_items(self) -> impl Iterator<Item = Self> {
        self.list().into_iter().flatten().take(MAX_ITEMS)
    }

    fn field(self, key: &str) -> Option<Self> {
        self.few_fields().find(|field| field.0 == key).map(|field| field.1)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Pickled<'a>(pub(super) &'a Pickle<'a>, pub(super) Id);

impl<'a> Node<'a> for Pickled<'a> {
    type Identity = Id;

    fn identity(self) -> Id {
        self.1
    }

    fn fields(self) -> impl Iterator<Item = (&'a str, Self)> {
        let entries = self.0.entries(self.1).unwrap_or_default().iter();
        entries.map(move |&[key, value]| (self.0.text(key).unwrap_or_default(), Self(self.0, value)))
    }

    fn list(self) -> Option<impl Iterator<Item = Self>> {
        Some(self.0.sequence(self.1)?.iter().map(move |&item| Self(self.0, item)))
    }

    fn text(self) -> Option<&'a str> {
        self.0.text(self.1)
    }

    fn integer(self) -> Option<i64> {
        self.0.integer(self.1)
    }
}

impl<'a> Node<'a> for &'a Value {
    type Identity = *const Value;

    fn identity(self) -> *const Value {
        self
    }

    fn fields(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
    }

    fn list(self) -> Option<impl Iterator<Item = Self>> {
        self.as_array().map(|items| items.iter())
    }

    fn text(self) -> Option<&'a str> {
        self.as_str()
    }

    fn integer(self) -> Option<i64> {
        self.as_i64().or(self.as_bool().map(i64::from))
    }
}
