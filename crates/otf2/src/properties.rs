//! The named properties of an anchor.

use crate::{Error, Result, Text};

/// Settings that a producer stores in the anchor, in the order in which they were first set.
///
/// A name is two or more parts of letters, digits and `_`, joined by `::`. Names are stored in
/// upper case and found in any case.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Properties(pub(crate) Vec<(Text, Text)>);

impl Properties {
    /// Sets a property, or removes it if `value` is empty.
    ///
    /// Replacing a value needs `overwrite` and keeps the property's position. As in libotf2,
    /// removing an absent property is an error unless there are no properties at all.
    pub fn set(&mut self, name: &str, value: &str, overwrite: bool) -> Result<()> {
        if value.contains('\0') {
            return Err(Error::InvalidRecord { reason: "a string holds a NUL byte" });
        }
        match (self.position(name)?, value.is_empty()) {
            (Some(index), true) => drop(self.0.remove(index)),
            (Some(index), false) if overwrite => self.0[index].1 = value.into(),
            (Some(_), false) => return Err(Error::PropertyExists { name: name.into() }),
            (None, true) if self.is_empty() => {}
            (None, true) => return Err(Error::PropertyNotFound { name: name.into() }),
            (None, false) => self.0.push((name.to_ascii_uppercase().into(), value.into())),
        }
        Ok(())
    }

    /// Sets a property to `true` or `false`.
    pub fn set_bool(&mut self, name: &str, value: bool, overwrite: bool) -> Result<()> {
        self.set(name, &value.to_string(), overwrite)
    }

    /// The value of a property.
    pub fn get(&self, name: &str) -> Result<&Text> {
        let index = self.position(name)?.ok_or_else(|| Error::PropertyNotFound { name: name.into() })?;
        Ok(&self.0[index].1)
    }

    /// The value of a property that is `true` or `false`, in any case.
    pub fn get_bool(&self, name: &str) -> Result<bool> {
        let value = self.get(name)?.to_string();
        let parsed = value.to_ascii_lowercase().parse();
        parsed.map_err(|_| Error::PropertyValueInvalid { name: name.into(), value })
    }

    /// Names and values, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Text, &Text)> {
        self.0.iter().map(|(name, value)| (name, value))
    }

    /// The number of properties.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no properties.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A stored name is always found, so that one with `-`, which OTF2 3.2 allows, can be read and
    /// edited. A new one may not have it, because OTF2 3.0 would then refuse the whole archive.
    fn position(&self, name: &str) -> Result<Option<usize>> {
        let position = self.0.iter().position(|(stored, _)| stored.0.eq_ignore_ascii_case(name.as_bytes()));
        let is_word =
            |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
        if position.is_some() || (name.contains("::") && name.split("::").all(is_word)) {
            Ok(position)
        } else {
            Err(Error::PropertyNameInvalid { name: name.into() })
        }
    }
}
