//! How a reference to each definition is listed, worked out once.

use rustc_hash::FxHashMap;

use super::line::push_escaped;
use crate::ids::*;
use crate::{Definition, Definitions};

/// An id, with its space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key(Space, pub(super) u64);

macro_rules! spaces {
    ($($reference:ident)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(clippy::enum_variant_names)]
        enum Space {
            Paradigm,
            $($reference),*
        }

        $(
            impl From<$reference> for Key {
                fn from(id: $reference) -> Self {
                    Self(Space::$reference, id.0.into())
                }
            }

            impl super::show::Show for $reference {
                #[inline(always)]
                fn show(&self, line: &mut super::Line<'_>) {
                    // otf2-print knows no undefined I/O paradigm.
                    let is_undefined = *self == Self::UNDEFINED && Space::$reference != Space::IoParadigmRef;
                    super::show::reference(line, (*self).into(), is_undefined);
                }
            }
        )*
    };
}

spaces! {
    StringRef AttributeRef LocationRef RegionRef GroupRef MetricRef CommRef ParameterRef RmaWinRef
    SourceCodeLocationRef CallingContextRef InterruptGeneratorRef IoFileRef IoHandleRef LocationGroupRef
    IoParadigmRef SystemTreeNodeRef CallsiteRef CallpathRef MetricMemberRef CartDimensionRef CartTopologyRef
}

impl From<crate::Paradigm> for Key {
    fn from(paradigm: crate::Paradigm) -> Self {
        Self(Space::Paradigm, paradigm.0.into())
    }
}

/// The definitions so far. As in `otf2-print`, one that comes later is not known yet.
#[derive(Default)]
pub(crate) struct Names {
    pub(super) definitions: Definitions,
    /// `"name" <id>`, or the id alone for a definition that has no name.
    labels: FxHashMap<Key, Box<[u8]>>,
    /// The labels of the regions that are numbered from 0 on, which most events name.
    regions: Vec<Box<[u8]>>,
    /// The communicator in which a window's or a topology's ranks count.
    comms: FxHashMap<Key, CommRef>,
}

impl Names {
    #[inline(always)]
    pub(super) fn label(&self, key: Key) -> Option<&[u8]> {
        match self.regions.get(key.1 as usize) {
            Some(label) if key.0 == Space::RegionRef => Some(label),
            _ => self.labels.get(&key).map(|label| &**label),
        }
    }

    pub(super) fn comm_of(&self, key: Key) -> Option<CommRef> {
        if key.0 == Space::CommRef { Some(CommRef(key.1 as u32)) } else { self.comms.get(&key).copied() }
    }

    pub(super) fn add(&mut self, definition: Definition) {
        if let Some((key, name)) = self.name_of(&definition) {
            let mut label = Vec::new();
            match name {
                Some(name) => {
                    label.push(b'"');
                    push_escaped(&mut label, &name);
                    label.extend_from_slice(format!("\" <{}>", key.1).as_bytes());
                }
                None => label.extend_from_slice(key.1.to_string().as_bytes()),
            }
            match (key.0, key.1 as usize) {
                (Space::RegionRef, id) if id < self.regions.len() => self.regions[id] = label.into(),
                (Space::RegionRef, id) if id == self.regions.len() => self.regions.push(label.into()),
                _ => _ = self.labels.insert(key, label.into()),
            }
        }
        match &definition {
            Definition::RmaWin(window) => self.comms.extend([(window.id.into(), window.comm)]),
            Definition::CartTopology(topology) => self.comms.extend([(topology.id.into(), topology.comm)]),
            _ => {}
        }
        self.definitions.push(definition);
    }

    /// The name without its quotes and id.
    fn bare(&self, key: impl Into<Key>) -> Option<&[u8]> {
        let label = self.label(key.into())?.strip_prefix(b"\"")?;
        Some(&label[..label.iter().rposition(|&byte| byte == b'"')?])
    }

    fn name_of(&self, definition: &Definition) -> Option<(Key, Option<Vec<u8>>)> {
        use Definition as D;
        let text = |id: StringRef| self.bare(id);
        let or_undefined = |name: Option<&[u8]>| name.unwrap_or(b"UNDEFINED").to_vec();
        let plain = |key: Key, name: StringRef| (key, text(name).map(<[u8]>::to_vec));
        let joined = |key: Key, parts: [&[u8]; 3]| (key, Some(parts.concat()));
        Some(match definition {
            D::StringDef(d) => (d.id.into(), Some(d.text.0.clone())),
            D::ParadigmDef(d) => plain(d.paradigm.into(), d.name),
            D::IoParadigm(d) => plain(d.id.into(), d.name),
            D::Attribute(d) => plain(d.id.into(), d.name),
            D::LocationGroup(d) => plain(d.id.into(), d.name),
            D::Location(d) => plain(d.id.into(), d.name),
            D::Region(d) => plain(d.id.into(), d.name),
            D::Group(d) => plain(d.id.into(), d.name),
            D::MetricMember(d) => plain(d.id.into(), d.name),
            D::Comm(d) => plain(d.id.into(), d.name),
            D::InterComm(d) => plain(d.id.into(), d.name),
            D::Parameter(d) => plain(d.id.into(), d.name),
            D::RmaWin(d) => plain(d.id.into(), d.name),
            D::CartDimension(d) => plain(d.id.into(), d.name),
            D::CartTopology(d) => plain(d.id.into(), d.name),
            D::InterruptGenerator(d) => plain(d.id.into(), d.name),
            D::IoHandle(d) => plain(d.id.into(), d.name),
            D::Callsite(d) => (d.id.into(), None),
            D::Callpath(d) => (d.id.into(), None),
            D::MetricClass(d) => (d.id.into(), None),
            D::MetricInstance(d) => (d.id.into(), None),
            D::SystemTreeNode(d) => {
                joined(d.id.into(), [&or_undefined(text(d.class_name)), b"::", &or_undefined(text(d.name))])
            }
            D::SourceCodeLocation(d) => {
                joined(d.id.into(), [&or_undefined(text(d.file)), b":", d.line.to_string().as_bytes()])
            }
            D::IoRegularFile(d) => joined(d.id.into(), [b"file", b"://", &or_undefined(text(d.name))]),
            D::IoDirectory(d) => joined(d.id.into(), [b"directory", b"://", &or_undefined(text(d.name))]),
            D::CallingContext(d) => match self.bare(d.source) {
                Some(source) => joined(d.id.into(), [&or_undefined(self.bare(d.region)), b"@", source]),
                None => (d.id.into(), Some(or_undefined(self.bare(d.region)))),
            },
            _ => return None,
        })
    }
}
