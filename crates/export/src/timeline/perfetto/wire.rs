//! Protobuf's wire format, for the packet of each event. Through prost those take half of an export's time.

const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const DELIMITED: u64 = 2;

#[inline(always)]
fn varint(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline(always)]
pub(super) fn number(tag: u64, value: u64, out: &mut Vec<u8>) {
    varint(tag << 3 | VARINT, out);
    varint(value, out);
}

#[inline]
pub(super) fn fixed(tag: u64, bits: u64, out: &mut Vec<u8>) {
    varint(tag << 3 | FIXED_64, out);
    out.extend_from_slice(&bits.to_le_bytes());
}

/// A message or a string, whose bytes `fill` appends.
#[inline(always)]
pub(super) fn nested(tag: u64, out: &mut Vec<u8>, fill: impl FnOnce(&mut Vec<u8>)) {
    varint(tag << 3 | DELIMITED, out);
    let at = out.len();
    out.push(0);
    fill(out);
    match out.len() - at - 1 {
        length @ ..0x80 => out[at] = length as u8,
        length => widen(at, length, out),
    }
}

#[cold]
fn widen(at: usize, length: usize, out: &mut Vec<u8>) {
    let mut bytes = Vec::new();
    varint(length as u64, &mut bytes);
    out.splice(at..=at, bytes);
}

/// A short nested message that is written again and again, with one more number at its end.
#[derive(Clone, Copy)]
pub(super) struct Template {
    /// A copy of a fixed size is a few instructions.
    bytes: [u8; 40],
    length: u8,
}

impl Template {
    /// `message` has a tag below 16, and fits.
    pub(super) fn new(message: &[u8]) -> Self {
        let mut bytes = [0; 40];
        bytes[..message.len()].copy_from_slice(message);
        Self { bytes, length: message.len() as u8 }
    }

    #[inline(always)]
    pub(super) fn write(&self, tag: u64, value: u64, out: &mut Vec<u8>) {
        let at = out.len();
        out.extend_from_slice(&self.bytes);
        out.truncate(at + usize::from(self.length));
        number(tag, value, out);
        out[at + 1] = (out.len() - at - 2) as u8;
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::*;

    #[derive(Message)]
    struct Sample {
        #[prost(int64, required, tag = 1)]
        number: i64,
        #[prost(bytes, required, tag = 15)]
        bytes: Vec<u8>,
        #[prost(double, required, tag = 44)]
        double: f64,
    }

    #[test]
    fn the_bytes_are_those_of_prost() {
        for (value, length) in [(0, 0), (127, 127), (128, 128), (-1, 16_383), (i64::MAX, 16_384)] {
            let (sample, mut out) =
                (Sample { number: value, bytes: vec![7; length], double: -0.5 }, Vec::new());
            number(1, value as u64, &mut out);
            nested(15, &mut out, |out| out.extend(&sample.bytes));
            fixed(44, sample.double.to_bits(), &mut out);
            assert_eq!(out, sample.encode_to_vec());
        }
    }
}
