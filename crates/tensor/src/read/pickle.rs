//! Reads a pickle as data. A call is recorded as a name and its arguments, and is never made.

use rustc_hash::FxHashMap;

use crate::Cause;

/// Each can make an object. A tensor takes about 30.
const MAX_OPCODES: usize = 4 << 20;

const DICTS: [&str; 2] = ["collections.OrderedDict", "collections.defaultdict"];

/// An index into [`Pickle::objects`]. Objects refer to each other by it, so sharing copies nothing.
pub(super) type Id = usize;

pub(super) enum Object {
    /// `None`, a float or bytes: nothing that describes a tensor.
    Other,
    Integer(i64),
    Text(String),
    /// A class or function, as `module.name`.
    Global(String),
    /// A tuple or list.
    Sequence(Vec<Id>),
    /// Keys and values in turn.
    Dict(Vec<Id>),
    Call {
        function: Id,
        arguments: Id,
    },
    /// A reference to something outside the pickle.
    Persistent(Id),
}

pub(super) struct Pickle {
    pub(super) objects: Vec<Object>,
    pub(super) root: Id,
}

#[derive(Default)]
struct Machine<'a> {
    rest: &'a [u8],
    objects: Vec<Object>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: FxHashMap<u64, Id>,
}

pub(super) fn parse(bytes: &[u8]) -> Result<Pickle, Cause> {
    let mut machine = Machine { rest: bytes, ..Machine::default() };
    for _ in 0..MAX_OPCODES {
        let position = bytes.len() - machine.rest.len();
        let fault = |what: &str| Cause::malformed(format!("data.pkl, byte {position}: {what}"));
        match machine.number(1).ok_or_else(|| fault("the pickle is cut short"))? as u8 {
            b'.' => {
                let root = machine.stack.pop().ok_or_else(|| fault("the pickle is empty"))?;
                return Ok(Pickle { objects: machine.objects, root });
            }
            opcode => machine.step(opcode).ok_or_else(|| {
                fault(&format!("opcode {opcode:#04x} is damaged, or not one that tensors use"))
            })?,
        }
    }
    Err(Cause::malformed(format!("data.pkl has more than the limit of {MAX_OPCODES} opcodes")))
}

fn global(module: &str, name: &str) -> Option<Object> {
    (module.len() + name.len() < 256).then(|| Object::Global(format!("{module}.{name}")))
}

impl<'a> Machine<'a> {
    fn step(&mut self, opcode: u8) -> Option<()> {
        let object = match opcode {
            // PROTO, FRAME
            0x80 => return self.take(1).map(drop),
            0x95 => return self.take(8).map(drop),
            b'(' => {
                self.marks.push(self.stack.len());
                return Some(());
            }
            // BINPUT, LONG_BINPUT, MEMOIZE
            b'q' | b'r' | 0x94 => {
                let key = if opcode == 0x94 {
                    self.memo.len() as u64
                } else {
                    self.number(if opcode == b'q' { 1 } else { 4 })?
                };
                self.memo.insert(key, *self.stack.last()?);
                return Some(());
            }
            // BINGET, LONG_BINGET
            b'h' | b'j' => {
                let key = self.number(if opcode == b'h' { 1 } else { 4 })?;
                self.stack.push(*self.memo.get(&key)?);
                return Some(());
            }
            // APPEND, SETITEM, APPENDS, SETITEMS
            b'a' => return self.last(1).and_then(|items| self.extend(items)),
            b's' => return self.last(2).and_then(|items| self.extend(items)),
            b'e' | b'u' => return self.marked().and_then(|items| self.extend(items)),
            // BUILD sets attributes, such as the metadata of a state dict.
            b'b' => return self.stack.pop().map(drop),
            b'N' => Object::Other,
            b'G' => self.take(8).map(|_| Object::Other)?,
            b'C' => self.counted(1).map(|_| Object::Other)?,
            b'B' => self.counted(4).map(|_| Object::Other)?,
            // NEWTRUE, NEWFALSE
            0x88 | 0x89 => Object::Integer((opcode == 0x88).into()),
            b'K' => Object::Integer(self.number(1)? as i64),
            b'M' => Object::Integer(self.number(2)? as i64),
            b'J' => Object::Integer((self.number(4)? as i32).into()),
            // LONG1
            0x8a => match self.counted(1)? {
                bytes @ [.., last] if bytes.len() <= 8 => {
                    Object::Integer(bytes.iter().rfold(if *last < 0x80 { 0 } else { -1 }, |value, &byte| {
                        value << 8 | i64::from(byte)
                    }))
                }
                _ => Object::Other,
            },
            // BINUNICODE, SHORT_BINUNICODE
            b'X' | 0x8c => Object::Text(
                String::from_utf8_lossy(self.counted(if opcode == b'X' { 4 } else { 1 })?).into(),
            ),
            b'c' => global(self.line()?, self.line()?)?,
            // STACK_GLOBAL
            0x93 => match self.last(2).map(|ids| (&self.objects[ids[0]], &self.objects[ids[1]]))? {
                (Object::Text(module), Object::Text(name)) => global(module, name)?,
                _ => return None,
            },
            b')' | b']' => Object::Sequence(Vec::new()),
            b'}' => Object::Dict(Vec::new()),
            b't' => Object::Sequence(self.marked()?),
            // TUPLE1 to TUPLE3
            0x85..=0x87 => Object::Sequence(self.last(usize::from(opcode - 0x84))?),
            b'Q' => Object::Persistent(self.stack.pop()?),
            // REDUCE, NEWOBJ
            b'R' | 0x81 => {
                let (arguments, function) = (self.stack.pop()?, self.stack.pop()?);
                match &self.objects[function] {
                    Object::Global(name) if DICTS.contains(&&**name) => Object::Dict(Vec::new()),
                    _ => Object::Call { function, arguments },
                }
            }
            _ => return None,
        };
        self.stack.push(self.objects.len());
        self.objects.push(object);
        Some(())
    }

    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..count)
    }

    fn number(&mut self, size: usize) -> Option<u64> {
        Some(self.take(size)?.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    /// Bytes that follow their length, which takes `size` bytes.
    fn counted(&mut self, size: usize) -> Option<&'a [u8]> {
        let count = self.number(size)?;
        self.take(count.try_into().ok()?)
    }

    fn line(&mut self) -> Option<&'a str> {
        let line = self.take(self.rest.iter().position(|&byte| byte == b'\n')? + 1)?;
        Some(std::str::from_utf8(line).ok()?.trim_end())
    }

    fn last(&mut self, count: usize) -> Option<Vec<Id>> {
        Some(self.stack.split_off(self.stack.len().checked_sub(count)?))
    }

    fn marked(&mut self) -> Option<Vec<Id>> {
        let mark = self.marks.pop()?;
        self.last(self.stack.len().checked_sub(mark)?)
    }

    fn extend(&mut self, more: Vec<Id>) -> Option<()> {
        let (Object::Sequence(items) | Object::Dict(items)) = &mut self.objects[*self.stack.last()?] else {
            return None;
        };
        items.extend(more);
        Some(())
    }
}
