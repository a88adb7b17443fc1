//! `anchor.xml`, which defines the metrics, the call tree and the locations.

use std::collections::BTreeMap;
use std::io::BufRead;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

/// A profile of a recursion is about as deep as the recursion went.
const MAX_DEPTH: usize = 1 << 14;

#[derive(Default)]
pub(super) struct Anchor {
    pub(super) creator: Option<String>,
    /// By their unique names.
    pub(super) metrics: BTreeMap<String, Metric>,
    /// By id.
    pub(super) regions: BTreeMap<u64, Region>,
    /// In the order of the XML, so each comes after its caller.
    pub(super) calls: Vec<Call>,
    /// By id, which is the order of the values in a row.
    pub(super) locations: BTreeMap<u64, Location>,
}

pub(super) struct Metric {
    pub(super) id: u64,
    /// `INCLUSIVE`, `EXCLUSIVE` or a kind of formula.
    pub(super) kind: String,
    pub(super) value_type: String,
}

pub(super) struct Region {
    pub(super) name: String,
    pub(super) paradigm: String,
    pub(super) role: String,
    pub(super) file: String,
    pub(super) line: Option<u32>,
}

pub(super) struct Call {
    pub(super) region: u64,
    /// A position in [`Anchor::calls`].
    pub(super) caller: Option<usize>,
}

pub(super) struct Location {
    pub(super) name: String,
    /// `thread`, `gpu` or `metric`.
    pub(super) kind: String,
    pub(super) rank: Option<u32>,
    pub(super) node: String,
}

/// An open element. Its fields are its attributes, and the texts of the children that have ended.
#[derive(Default)]
struct Element {
    name: String,
    fields: Vec<(String, String)>,
    text: String,
    /// Of a `cnode`, its position among the calls.
    call: Option<usize>,
}

impl Element {
    fn new(start: &BytesStart<'_>) -> Result<Self, String> {
        let mut fields = Vec::new();
        for attribute in start.attributes().with_checks(false) {
            let attribute = attribute.map_err(|cause| cause.to_string())?;
            fields.push((lossy(attribute.key.as_ref()), unescaped(&lossy(&attribute.value))));
        }
        Ok(Self { name: lossy(start.name().as_ref()), fields, ..Self::default() })
    }

    fn field(&self, name: &str) -> &str {
        self.fields.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    fn number(&self, name: &str) -> Result<u64, String> {
        self.field(name).parse().map_err(|_| format!("a `{}` has no number as its `{name}`", self.name))
    }
}

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn unescaped(text: &str) -> String {
    unescape(text).map_or_else(|_| text.to_owned(), |text| text.into_owned())
}

impl Anchor {
    pub(super) fn parse(xml: impl BufRead) -> Result<Self, String> {
        let mut reader = Reader::from_reader(xml);
        reader.config_mut().expand_empty_elements = true;
        let mut anchor = Self::default();
        anchor.read(&mut reader).map_err(|cause| format!("at byte {}: {cause}", reader.buffer_position()))?;
        Ok(anchor)
    }

    fn read(&mut self, reader: &mut Reader<impl BufRead>) -> Result<(), String> {
        let (mut open, mut buffer) = (Vec::<Element>::new(), Vec::new());
        loop {
            buffer.clear();
            match (reader.read_event_into(&mut buffer).map_err(|cause| cause.to_string())?, open.last_mut()) {
                (Event::Start(start), around) => {
                    let mut element = Element::new(&start)?;
                    if element.name == "cnode" {
                        element.call = Some(self.calls.len());
                        let caller = around.and_then(|around| around.call);
                        self.calls.push(Call { region: element.number("calleeId")?, caller });
                    }
                    open.push(element);
                }
                (Event::Text(text), Some(element)) => element.text += &lossy(&text),
                (Event::GeneralRef(name), Some(element)) => {
                    element.text += &unescaped(&format!("&{};", lossy(&name)));
                }
                (Event::End(_), _) => {
                    let element = open.pop().unwrap_or_default();
                    if open.is_empty() {
                        return Ok(());
                    }
                    self.end(element, &mut open)?;
                }
                (Event::Eof, _) => return Err("it ends before `</cube>`".into()),
                _ => {}
            }
            if open.len() > MAX_DEPTH {
                return Err(format!("it is nested more than {MAX_DEPTH} deep"));
            }
        }
    }

    fn end(&mut self, element: Element, open: &mut [Element]) -> Result<(), String> {
        let text = |name| element.field(name).to_owned();
        match element.name.as_str() {
            "attr" if element.field("key") == "Creator" => self.creator = Some(text("value")),
            "metric" => {
                let metric =
                    Metric { id: element.number("id")?, kind: text("type"), value_type: text("dtype") };
                self.metrics.insert(text("uniq_name"), metric);
            }
            "region" => {
                let line = element.field("begin").parse().ok().filter(|&line| line > 0);
                let (name, paradigm, role, file) =
                    (text("name"), text("paradigm"), text("role"), text("mod"));
                self.regions.insert(element.number("id")?, Region { name, paradigm, role, file, line });
            }
            // Cube 4.2 and older call the two `thread` and `process`.
            "location" | "thread" => {
                let mut around = open.iter().rev();
                let rank = around.next().and_then(|group| group.field("rank").parse().ok());
                let node =
                    around.next().map_or("", |node| node.field("name").trim_start_matches("node ")).into();
                let location = Location { name: text("name"), kind: text("type"), rank, node };
                self.locations.insert(element.number("Id")?, location);
            }
            "name" | "uniq_name" | "dtype" | "paradigm" | "role" | "rank" | "type" => {
                if let Some(around) = open.last_mut() {
                    around.fields.push((element.name, element.text.trim().to_owned()));
                }
            }
            _ => {}
        }
        Ok(())
    }
}
