//! Internal to proftool: reads a Python pickle of protocol 2 to 5 as data.
//!
//! Nothing is executed: a call is recorded as a name and its arguments. Values refer to each other by
//! [`Id`] and text borrows from the input, so nothing is copied or allocated for each value. Time and memory
//! are linear in the number of opcodes, which the caller limits. A container can hold itself, or another
//! many times over, so code that descends to any depth needs a limit of its own.
//!
//! ```
//! use proftool_pickle::{Pickle, Value};
//!
//! // {"rank": 3}
//! let pickle = Pickle::parse(b"\x80\x04}\x8c\x04rankK\x03s.", 1000)?;
//! let rank = pickle.get(pickle.root(), "rank").map(|id| pickle[id]);
//! assert_eq!(rank, Some(Value::Integer(3)));
//! # Ok::<(), proftool_pickle::Error>(())
//! ```

mod machine;
#[cfg(test)]
mod tests;

/// The values of a pickle. Index it with an [`Id`].
#[derive(Debug)]
pub struct Pickle<'a> {
    values: Vec<Value<'a>>,
    /// The items of all containers, each container's side by side.
    items: Vec<Id>,
    root: Id,
}

/// A value of one [`Pickle`]. What was pickled once and used many times, as keys are, has one id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id(u32);

/// A Python value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// `None`.
    None,
    /// A `bool`.
    Bool(bool),
    /// An `int` of up to 64 bits.
    Integer(i64),
    /// A longer `int`, in two's complement with the lowest byte first.
    BigInteger(&'a [u8]),
    /// A `float`.
    Float(f64),
    /// A `str`.
    Text(&'a str),
    /// A `str` that is not UTF-8, such as a file name with a lone surrogate.
    InvalidText(&'a [u8]),
    /// `bytes` or a `bytearray`. Protocol 2 has no opcode for them, and writes a [`Call`](Self::Call).
    Bytes(&'a [u8]),
    /// A `tuple`.
    Tuple(Items),
    /// A `list`, or an object that is filled as one is, such as a `deque`.
    List(Items),
    /// A `set` or `frozenset`. Protocols 2 and 3 write a [`Call`](Self::Call) instead.
    Set(Items),
    /// A `dict`, or an object of a subclass that has items, as keys and values in turn.
    Dict(Items),
    /// A class or function.
    Global {
        /// The text that names its module.
        module: Id,
        /// The text that names it.
        name: Id,
    },
    /// An object that Python would make by calling something.
    Call {
        /// What would be called.
        function: Id,
        /// A tuple.
        arguments: Id,
        /// What the object would then be given, which is usually a dict of its attributes.
        state: Option<Id>,
    },
    /// A reference to something outside the pickle, such as a tensor's storage.
    Persistent(Id),
}

/// Where a container's items are. [`Pickle::items`] gives them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Items {
    start: u32,
    len: u32,
    /// How many fit before they have to move.
    capacity: u32,
}

/// Why a pickle could not be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("byte {position}: {fault}")]
pub struct Error {
    /// Where the opcode is.
    pub position: usize,
    /// What is wrong.
    pub fault: Fault,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// The input ends before an opcode, or inside the one that is given.
    #[error("the pickle is cut short")]
    CutShort(Option<u8>),
    /// It stops with no value.
    #[error("the pickle is empty")]
    Empty,
    /// The opcode is unknown, or lacks what it works on.
    #[error("opcode {0:#04x} is damaged, or not one that plain data uses")]
    Opcode(u8),
    /// It has more opcodes than this.
    #[error("the pickle has more than the limit of {0} opcodes")]
    TooLong(u32),
}

impl<'a> Pickle<'a> {
    /// Reads the pickle at the start of `bytes`. Each opcode can take about 50 bytes of memory.
    pub fn parse(bytes: &'a [u8], max_opcodes: u32) -> Result<Self, Error> {
        machine::run(bytes, max_opcodes)
    }

    /// The value that was pickled.
    pub fn root(&self) -> Id {
        self.root
    }

    /// The items of a container.
    #[inline]
    pub fn items(&self, items: Items) -> &[Id] {
        &self.items[items.start as usize..][..items.len as usize]
    }

    /// The items of a tuple or list.
    #[inline]
    pub fn sequence(&self, id: Id) -> Option<&[Id]> {
        if let Value::Tuple(items) | Value::List(items) = self[id] { Some(self.items(items)) } else { None }
    }

    /// The keys of a dict, each with its value, in order.
    #[inline]
    pub fn entries(&self, id: Id) -> Option<&[[Id; 2]]> {
        if let Value::Dict(items) = self[id] { Some(self.items(items).as_chunks().0) } else { None }
    }

    /// What a dict has for a key. It searches, so go through the [`entries`](Self::entries) for many keys.
    pub fn get(&self, dict: Id, key: &str) -> Option<Id> {
        self.entries(dict)?.iter().rfind(|&&[id, _]| self.text(id) == Some(key)).map(|&[_, value]| value)
    }

    /// A `str`.
    #[inline]
    pub fn text(&self, id: Id) -> Option<&'a str> {
        if let Value::Text(text) = self[id] { Some(text) } else { None }
    }

    /// An `int`, or a `bool` as 0 or 1.
    #[inline]
    pub fn integer(&self, id: Id) -> Option<i64> {
        match self[id] {
            Value::Integer(number) => Some(number),
            Value::Bool(flag) => Some(flag.into()),
            _ => None,
        }
    }

    /// A class or function, as `module.name`.
    pub fn global(&self, id: Id) -> Option<String> {
        let Value::Global { module, name } = self[id] else { return None };
        Some([self.text(module)?, self.text(name)?].join("."))
    }
}

impl<'a> std::ops::Index<Id> for Pickle<'a> {
    type Output = Value<'a>;

    #[inline]
    fn index(&self, id: Id) -> &Value<'a> {
        &self.values[id.0 as usize]
    }
}
