//! A Cube profile.

use std::fmt::Write as _;
use std::io::Write as _;

use flate2::write::{GzEncoder, ZlibEncoder};

/// A metric's name, and its exclusive value for a call on a rank's thread.
pub type Metric<'a> = (&'a str, &'a dyn Fn(&str, usize, usize) -> f64);

/// What to write. `time` is stored as an inclusive metric, and all others as exclusive ones.
#[derive(Clone, Copy)]
pub struct Profile<'a> {
    /// The call tree, depth first: each call's depth and name. The first alone has the depth 0.
    pub calls: &'a [(usize, &'a str)],
    /// The ranks.
    pub ranks: usize,
    /// The threads of each.
    pub threads: usize,
    /// The metrics.
    pub metrics: &'a [Metric<'a>],
    /// The byte order.
    pub is_big_endian: bool,
    /// Whether the data and the definitions are compressed.
    pub is_packed: bool,
}

impl Profile<'_> {
    /// The bytes of the file.
    pub fn file(&self) -> Vec<u8> {
        let mut tar = Vec::new();
        for (id, &metric) in self.metrics.iter().enumerate() {
            let positions = (0..self.calls.len() as u32).flat_map(|position| self.word(position));
            let head = [&b"CUBEX.INDEX"[..], &self.word(1), &[0, 0, 1], &self.word(self.calls.len() as u32)]
                .concat();
            add_member(&mut tar, &format!("{id}.data"), &self.data(metric));
            add_member(&mut tar, &format!("{id}.index"), &Vec::from_iter(head.into_iter().chain(positions)));
        }
        let mut anchor = self.anchor().into_bytes();
        if self.is_packed {
            let mut packed = GzEncoder::new(Vec::new(), Default::default());
            anchor = packed.write_all(&anchor).and_then(|()| packed.finish()).expect("room in memory");
        }
        add_member(&mut tar, "anchor.xml", &anchor);
        tar.resize(tar.len() + 1024, 0);
        tar
    }

    fn word(&self, value: u32) -> [u8; 4] {
        if self.is_big_endian { value.to_be_bytes() } else { value.to_le_bytes() }
    }

    fn long(&self, value: u64) -> [u8; 8] {
        if self.is_big_endian { value.to_be_bytes() } else { value.to_le_bytes() }
    }

    /// The calls below one, at any depth.
    fn below(&self, call: usize) -> impl Iterator<Item = usize> {
        (call + 1..self.calls.len()).take_while(move |&at| self.calls[at].0 > self.calls[call].0)
    }

    fn list_callees(&self, call: usize, walk: &mut Vec<usize>) {
        let callees =
            Vec::from_iter(self.below(call).filter(|&at| self.calls[at].0 == self.calls[call].0 + 1));
        walk.extend(&callees);
        callees.into_iter().for_each(|callee| self.list_callees(callee, walk));
    }

    fn data(&self, (name, value): Metric<'_>) -> Vec<u8> {
        let mut walk = vec![0];
        if name == "time" {
            self.list_callees(0, &mut walk)
        } else {
            walk.extend(1..self.calls.len())
        }
        let rows = walk.into_iter().map(|call| {
            let covered = Vec::from_iter(self.below(call).filter(|_| name == "time").chain([call]));
            let sum = |at: usize| {
                covered
                    .iter()
                    .map(|&it| value(self.calls[it].1, at / self.threads, at % self.threads))
                    .sum::<f64>()
            };
            let bits = |at| if name == "visits" { sum(at) as u64 } else { sum(at).to_bits() };
            Vec::from_iter((0..self.ranks * self.threads).flat_map(|at| self.long(bits(at))))
        });
        if !self.is_packed {
            return Vec::from_iter(b"CUBEX.DATA".iter().copied().chain(rows.flatten()));
        }
        let (mut head, mut packed) =
            ([&b"ZCUBEX.DATA"[..], &self.long(self.calls.len() as u64)].concat(), Vec::new());
        for (at, row) in rows.enumerate() {
            let mut encoder = ZlibEncoder::new(Vec::new(), Default::default());
            let stream = encoder.write_all(&row).and_then(|()| encoder.finish()).expect("room in memory");
            head.extend(
                [at * row.len(), packed.len(), stream.len()].into_iter().flat_map(|it| self.long(it as u64)),
            );
            packed.extend(stream);
        }
        [head, packed].concat()
    }

    fn anchor(&self) -> String {
        let mut xml = String::from(r#"<?xml version="1.0" encoding="UTF-8"?><cube version="4.4"><metrics>"#);
        for (id, &(name, _)) in self.metrics.iter().enumerate() {
            let (kind, value_type) = (
                if name == "time" { "INCLUSIVE" } else { "EXCLUSIVE" },
                if name == "visits" { "UINT64" } else { "DOUBLE" },
            );
            _ = write!(
                xml,
                r#"<metric id="{id}" type="{kind}"><disp_name>{name}</disp_name><uniq_name>{name}</uniq_name>"#
            );
            _ = write!(xml, "<dtype>{value_type}</dtype><uom>sec</uom><url/><descr/></metric>");
        }
        xml += "</metrics><program>";
        for (id, (_, name)) in self.calls.iter().enumerate() {
            let (name, line) = (name.replace('&', "&amp;").replace('<', "&lt;"), 10 * (id + 1));
            _ = write!(
                xml,
                r#"<region id="{id}" mod="app.c" begin="{line}" end="{line}"><name>{name}</name></region>"#
            );
        }
        for (id, &(depth, _)) in self.calls.iter().enumerate() {
            let next_depth = self.calls.get(id + 1).map_or(0, |next| next.0);
            _ = write!(
                xml,
                r#"<cnode id="{id}" calleeId="{id}">{}"#,
                "</cnode>".repeat(depth + 1 - next_depth)
            );
        }
        xml += r#"</program><system><systemtreenode Id="0"><name>node n1</name><class>node</class>"#;
        for rank in 0..self.ranks {
            _ = write!(
                xml,
                r#"<locationgroup Id="{rank}"><name>MPI Rank {rank}</name><rank>{rank}</rank><type>process</type>"#
            );
            for thread in 0..self.threads {
                let id = rank * self.threads + thread;
                _ = write!(
                    xml,
                    r#"<location Id="{id}"><name>thread {thread}</name><rank>{thread}</rank><type>thread</type></location>"#
                );
            }
            xml += "</locationgroup>";
        }
        xml + "</systemtreenode></system></cube>"
    }
}

fn add_member(tar: &mut Vec<u8>, name: &str, content: &[u8]) {
    let mut header = [0; 512];
    for (at, text) in
        [(0, name), (124, &format!("{:011o}", content.len())), (148, "        0"), (257, "ustar\x0000")]
    {
        header[at..at + text.len()].copy_from_slice(text.as_bytes());
    }
    let checksum = format!("{:06o}\0", header.iter().map(|&byte| u32::from(byte)).sum::<u32>());
    header[148..155].copy_from_slice(checksum.as_bytes());
    tar.extend(header.iter().chain(content));
    tar.resize(tar.len().next_multiple_of(512), 0);
}
