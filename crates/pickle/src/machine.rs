//! The stack machine that a pickle is a program for.

use crate::{Error, Fault, Id, Items, Pickle, Value};

/// The opcodes, by their names in Python's `pickletools`.
mod op {
    pub(super) const MARK: u8 = b'(';
    pub(super) const STOP: u8 = b'.';
    pub(super) const POP: u8 = b'0';
    pub(super) const POP_MARK: u8 = b'1';
    pub(super) const BINBYTES: u8 = b'B';
    pub(super) const SHORT_BINBYTES: u8 = b'C';
    pub(super) const BINFLOAT: u8 = b'G';
    pub(super) const BININT: u8 = b'J';
    pub(super) const BININT1: u8 = b'K';
    pub(super) const BININT2: u8 = b'M';
    pub(super) const NONE: u8 = b'N';
    pub(super) const BINPERSID: u8 = b'Q';
    pub(super) const REDUCE: u8 = b'R';
    pub(super) const BINUNICODE: u8 = b'X';
    pub(super) const EMPTY_TUPLE: u8 = b')';
    pub(super) const EMPTY_LIST: u8 = b']';
    pub(super) const EMPTY_DICT: u8 = b'}';
    pub(super) const APPEND: u8 = b'a';
    pub(super) const BUILD: u8 = b'b';
    pub(super) const GLOBAL: u8 = b'c';
    pub(super) const APPENDS: u8 = b'e';
    pub(super) const BINGET: u8 = b'h';
    pub(super) const LONG_BINGET: u8 = b'j';
    pub(super) const BINPUT: u8 = b'q';
    pub(super) const LONG_BINPUT: u8 = b'r';
    pub(super) const SETITEM: u8 = b's';
    pub(super) const TUPLE: u8 = b't';
    pub(super) const SETITEMS: u8 = b'u';
    pub(super) const PROTO: u8 = 0x80;
    pub(super) const NEWOBJ: u8 = 0x81;
    pub(super) const TUPLE1: u8 = 0x85;
    pub(super) const TUPLE3: u8 = 0x87;
    pub(super) const NEWTRUE: u8 = 0x88;
    pub(super) const NEWFALSE: u8 = 0x89;
    pub(super) const LONG1: u8 = 0x8a;
    pub(super) const LONG4: u8 = 0x8b;
    pub(super) const SHORT_BINUNICODE: u8 = 0x8c;
    pub(super) const BINUNICODE8: u8 = 0x8d;
    pub(super) const BINBYTES8: u8 = 0x8e;
    pub(super) const EMPTY_SET: u8 = 0x8f;
    pub(super) const ADDITEMS: u8 = 0x90;
    pub(super) const FROZENSET: u8 = 0x91;
    pub(super) const NEWOBJ_EX: u8 = 0x92;
    pub(super) const STACK_GLOBAL: u8 = 0x93;
    pub(super) const MEMOIZE: u8 = 0x94;
    pub(super) const FRAME: u8 = 0x95;
    pub(super) const BYTEARRAY8: u8 = 0x96;
}

/// An opcode adds at most three values and, on average, four items. This many keep both within a `u32`.
const MAX_OPCODES: u32 = 1 << 29;
/// Far above any real `module.name`. One name can be used many times, and each use copies it.
const MAX_GLOBAL_BYTES: usize = 255;
/// The classes that are filled as a dict is, and are read as one.
const DICTS: [&str; 2] = ["collections.OrderedDict", "collections.defaultdict"];

/// The commonest values are made once: the integers 0 to 255 have those ids, and these follow.
const NONE: Id = Id(256);
const FALSE: Id = Id(257);
const TRUE: Id = Id(258);

/// What is left to read. It is apart from the [`Machine`] so that it can stay in registers.
struct Input<'a> {
    rest: &'a [u8],
    is_cut_short: bool,
}

struct Machine<'a> {
    pickle: Pickle<'a>,
    stack: Vec<Id>,
    /// The height of the stack at each open `MARK`.
    marks: Vec<usize>,
    /// The values that are used again, by their numbers.
    memo: Vec<Option<Id>>,
    /// Picklers number the memo without gaps, so a number above the count of opcodes is damage.
    max_memo: usize,
}

pub(crate) fn run(bytes: &[u8], max_opcodes: u32) -> Result<Pickle<'_>, Error> {
    let max_opcodes = max_opcodes.min(MAX_OPCODES);
    let common = (0..=255).map(Value::Integer).chain([Value::None, Value::Bool(false), Value::Bool(true)]);
    // Growing these costs as much as all the rest. An item takes two bytes or more, and most are shared values.
    let expected = (bytes.len() / 2).min(max_opcodes as usize);
    let mut values = Vec::with_capacity(expected / 2);
    values.extend(common);
    let mut machine = Machine {
        pickle: Pickle { values, items: Vec::with_capacity(expected), root: NONE },
        stack: Vec::new(),
        marks: Vec::new(),
        memo: Vec::new(),
        max_memo: bytes.len().min(max_opcodes as usize).max(u8::MAX.into()),
    };
    let mut input = Input { rest: bytes, is_cut_short: false };
    for _ in 0..max_opcodes {
        let left = input.rest.len();
        let error = |fault| Error { position: bytes.len() - left, fault };
        let &opcode = input.rest.split_off_first().ok_or_else(|| error(Fault::CutShort(None)))?;
        if machine.step(opcode, &mut input).is_none() {
            return match (opcode, machine.stack.pop()) {
                (op::STOP, Some(root)) => Ok(Pickle { root, ..machine.pickle }),
                (op::STOP, None) => Err(error(Fault::Empty)),
                _ if input.is_cut_short => Err(error(Fault::CutShort(Some(opcode)))),
                _ => Err(error(Fault::Opcode(opcode))),
            };
        }
    }
    Err(Error { position: bytes.len() - input.rest.len(), fault: Fault::TooLong(max_opcodes) })
}

impl<'a> Input<'a> {
    #[inline(always)]
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..count).or_else(|| {
            self.is_cut_short = true;
            None
        })
    }

    /// An unsigned number of `SIZE` bytes.
    #[inline(always)]
    fn number<const SIZE: usize>(&mut self) -> Option<usize> {
        let mut bytes = [0; 8];
        bytes[..SIZE].copy_from_slice(self.take(SIZE)?);
        u64::from_le_bytes(bytes).try_into().ok()
    }

    /// Bytes that follow their count, which takes `SIZE` bytes.
    #[inline(always)]
    fn counted<const SIZE: usize>(&mut self) -> Option<&'a [u8]> {
        let count = self.number::<SIZE>()?;
        self.take(count)
    }

    #[inline(always)]
    fn line(&mut self) -> Option<&'a [u8]> {
        let end = self.rest.iter().position(|&byte| byte == b'\n').unwrap_or(self.rest.len());
        Some(self.take(end + 1)?.trim_ascii_end())
    }
}

impl<'a> Machine<'a> {
    /// Gives `None` where the machine cannot go on: at `STOP`, and at any fault.
    #[inline(always)]
    fn step(&mut self, opcode: u8, input: &mut Input<'a>) -> Option<()> {
        match opcode {
            op::PROTO => input.take(1).map(drop),
            op::FRAME => input.take(8).map(drop),
            op::MARK => {
                self.marks.push(self.stack.len());
                Some(())
            }
            op::POP => self.stack.pop().map(drop),
            op::POP_MARK => self.marks.pop().map(|mark| self.stack.truncate(mark)),

            op::MEMOIZE => self.remember(self.memo.len()),
            op::BINPUT => self.remember(input.number::<1>()?),
            op::LONG_BINPUT => self.remember(input.number::<4>()?),
            op::BINGET => self.push_id((*self.memo.get(input.number::<1>()?)?)?),
            op::LONG_BINGET => self.push_id((*self.memo.get(input.number::<4>()?)?)?),

            op::NONE => self.push_id(NONE),
            op::NEWFALSE => self.push_id(FALSE),
            op::NEWTRUE => self.push_id(TRUE),
            op::BININT1 => self.push_id(Id(input.number::<1>()? as u32)),
            op::BININT2 => self.push(Value::Integer(input.number::<2>()? as i64)),
            op::BININT => self.push(integer(input.take(4)?)),
            op::LONG1 => self.push(integer(input.counted::<1>()?)),
            op::LONG4 => self.push(integer(input.counted::<4>()?)),
            op::BINFLOAT => {
                let bytes = input.take(8)?.try_into().ok()?;
                self.push(Value::Float(f64::from_be_bytes(bytes)))
            }
            op::SHORT_BINUNICODE => self.push(text(input.counted::<1>()?)),
            op::BINUNICODE => self.push(text(input.counted::<4>()?)),
            op::BINUNICODE8 => self.push(text(input.counted::<8>()?)),
            op::SHORT_BINBYTES => self.push(Value::Bytes(input.counted::<1>()?)),
            op::BINBYTES => self.push(Value::Bytes(input.counted::<4>()?)),
            op::BINBYTES8 | op::BYTEARRAY8 => self.push(Value::Bytes(input.counted::<8>()?)),

            op::EMPTY_TUPLE => self.push(Value::Tuple(Items::default())),
            op::EMPTY_LIST => self.push(Value::List(Items::default())),
            op::EMPTY_SET => self.push(Value::Set(Items::default())),
            op::EMPTY_DICT => self.push(Value::Dict(Items::default())),
            op::TUPLE => self.marks.pop().and_then(|from| self.collect(from, Value::Tuple)),
            op::FROZENSET => self.marks.pop().and_then(|from| self.collect(from, Value::Set)),
            op::TUPLE1..=op::TUPLE3 => self
                .collect(self.stack.len().checked_sub(usize::from(opcode - op::TUPLE1) + 1)?, Value::Tuple),
            op::APPEND => self.extend(self.stack.len().checked_sub(1)?, Value::List),
            op::SETITEM => self.extend(self.stack.len().checked_sub(2)?, Value::Dict),
            op::APPENDS | op::ADDITEMS => self.marks.pop().and_then(|from| self.extend(from, Value::List)),
            op::SETITEMS => self.marks.pop().and_then(|from| self.extend(from, Value::Dict)),

            op::GLOBAL => {
                self.push(text(input.line()?));
                self.push(text(input.line()?));
                self.global()
            }
            op::STACK_GLOBAL => self.global(),
            op::REDUCE | op::NEWOBJ => self.call(),
            op::NEWOBJ_EX => self.stack.pop().and_then(|_keywords| self.call()),
            op::BUILD => self.build(),
            op::BINPERSID => self.stack.pop().and_then(|key| self.push(Value::Persistent(key))),
            _ => None,
        }
    }

    #[inline(always)]
    fn push_id(&mut self, id: Id) -> Option<()> {
        self.stack.push(id);
        Some(())
    }

    #[inline(always)]
    fn push(&mut self, value: Value<'a>) -> Option<()> {
        self.pickle.values.push(value);
        self.push_id(Id(self.pickle.values.len() as u32 - 1))
    }

    #[inline(always)]
    fn remember(&mut self, number: usize) -> Option<()> {
        if number == self.memo.len() {
            self.memo.push(None);
        } else if (self.memo.len()..=self.max_memo).contains(&number) {
            self.memo.resize(number + 1, None);
        }
        *self.memo.get_mut(number)? = Some(*self.stack.last()?);
        Some(())
    }

    /// Replaces what is on the stack above the height `from` with a container of it.
    #[inline(always)]
    fn collect(&mut self, from: usize, container: impl Fn(Items) -> Value<'a>) -> Option<()> {
        let mut items = Items::default();
        append(&mut self.pickle.items, &mut items, self.stack.get(from..)?);
        self.stack.truncate(from);
        self.push(container(items))
    }

    /// Moves what is on the stack above the height `from` into the container just below it. An object that is
    /// filled in this way is of a subclass of `plain`, and is read as that.
    #[inline(always)]
    fn extend(&mut self, from: usize, plain: impl Fn(Items) -> Value<'a>) -> Option<()> {
        let (container, more) = self.stack.get(from.checked_sub(1)?..)?.split_first()?;
        let container = &mut self.pickle.values[container.0 as usize];
        if let Value::Call { .. } = container {
            *container = plain(Items::default());
        }
        let (Value::List(items) | Value::Set(items) | Value::Dict(items)) = container else { return None };
        append(&mut self.pickle.items, items, more);
        self.stack.truncate(from);
        Some(())
    }

    fn global(&mut self) -> Option<()> {
        let (name, module) = (self.stack.pop()?, self.stack.pop()?);
        if self.pickle.text(module)?.len() + self.pickle.text(name)?.len() > MAX_GLOBAL_BYTES {
            return None;
        }
        self.push(Value::Global { module, name })
    }

    fn call(&mut self) -> Option<()> {
        let (arguments, function) = (self.stack.pop()?, self.stack.pop()?);
        match self.pickle.global(function) {
            Some(name) if DICTS.contains(&&*name) => self.push(Value::Dict(Items::default())),
            _ => self.push(Value::Call { function, arguments, state: None }),
        }
    }

    /// A dict's attributes, such as the `_metadata` of a model's state, are left out.
    fn build(&mut self) -> Option<()> {
        let given = self.stack.pop()?;
        if let Value::Call { state, .. } = &mut self.pickle.values[self.stack.last()?.0 as usize] {
            *state = Some(given);
        }
        Some(())
    }
}

/// Adds `more` to a container's `items`, which are in `all`.
///
/// Most containers are filled at once, and get just the room that they need. One that outgrows its room moves
/// to the end with at least twice as much, so that filling it in small steps takes linear time.
#[inline]
fn append(all: &mut Vec<Id>, items: &mut Items, more: &[Id]) {
    let filled = items.start as usize..(items.start + items.len) as usize;
    items.len += more.len() as u32;
    if filled.is_empty() {
        (items.start, items.capacity) = (all.len() as u32, items.len);
        all.extend_from_slice(more);
    } else if items.len <= items.capacity {
        all[filled.end..][..more.len()].copy_from_slice(more);
    } else {
        (items.start, items.capacity) = (all.len() as u32, items.len.max(2 * items.capacity));
        all.extend_from_within(filled);
        all.extend_from_slice(more);
        all.resize((items.start + items.capacity) as usize, NONE);
    }
}

#[inline]
fn integer(bytes: &[u8]) -> Value<'_> {
    if bytes.len() > size_of::<i64>() {
        return Value::BigInteger(bytes);
    }
    let sign = if bytes.last().is_some_and(|&highest| highest >= 0x80) { -1 } else { 0 };
    Value::Integer(bytes.iter().rfold(sign, |number, &byte| number << 8 | i64::from(byte)))
}

fn text(bytes: &[u8]) -> Value<'_> {
    str::from_utf8(bytes).map_or(Value::InvalidText(bytes), Value::Text)
}
