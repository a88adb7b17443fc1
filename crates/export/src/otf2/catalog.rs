//! The definitions that events refer to, made on first use.

use std::collections::BTreeMap;

use proftool_otf2::{
    self as otf2, ArchiveWriter, AttributeRef, Base, CommRef, MetricMemberRef, MetricMode, MetricOccurrence,
    MetricRef, MetricType, Paradigm, ParameterRef, ParameterType, RecorderKind, RegionRef, RegionRole,
    StringRef, Type, def,
};
use proftool_trace::{CounterId, CounterKind, Definitions, GroupId, RegionId, RegionKind};
use rustc_hash::FxHashMap;

use crate::item::{Attribute, Value};

/// What a communicator is made for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Purpose {
    /// The messages of this communicator of the input. Their peers are world ranks.
    Messages(u32),
    Collectives(GroupId),
}

pub(super) struct Catalog<'a> {
    pub(super) archive: ArchiveWriter,
    definitions: &'a Definitions,
    regions: FxHashMap<RegionId, RegionRef>,
    metrics: FxHashMap<CounterId, MetricRef>,
    attributes: FxHashMap<(StringRef, Type), AttributeRef>,
    parameters: FxHashMap<(StringRef, ParameterType), ParameterRef>,
    /// They are defined last, after the locations. Id 0 is the world.
    pub(super) comms: FxHashMap<Purpose, CommRef>,
}

impl<'a> Catalog<'a> {
    pub(super) fn new(archive: ArchiveWriter, definitions: &'a Definitions) -> Self {
        let (regions, metrics, attributes, parameters, comms) = Default::default();
        Self { archive, definitions, regions, metrics, attributes, parameters, comms }
    }

    /// OTF2 ends a string at its first NUL, so that is written as its symbol.
    pub(super) fn string(&mut self, text: &str) -> otf2::Result<StringRef> {
        self.archive.string(text.replace('\0', "\u{2400}"))
    }

    pub(super) fn region(&mut self, used: RegionId) -> otf2::Result<RegionRef> {
        if let Some(&id) = self.regions.get(&used) {
            return Ok(id);
        }
        let (id, region) = (RegionRef(self.regions.len() as u32), &self.definitions[used]);
        let (role, paradigm) = match region.kind {
            RegionKind::Communication => (RegionRole::FUNCTION, Paradigm::MPI),
            RegionKind::Wait => (RegionRole::THREAD_WAIT, Paradigm::USER),
            RegionKind::Memory => (RegionRole::DATA_TRANSFER, Paradigm::USER),
            RegionKind::Runtime => (RegionRole::WRAPPER, Paradigm::USER),
            RegionKind::Annotation => (RegionRole::CODE, Paradigm::USER),
            _ => (RegionRole::FUNCTION, Paradigm::USER),
        };
        let (name, line) = (self.string(&region.name)?, region.line.unwrap_or(0));
        let record = def::Region {
            id,
            name,
            canonical_name: name,
            // Roles do not tell all kinds apart.
            description: self.string(region.kind.name())?,
            source_file: self.string(region.file.as_deref().unwrap_or(""))?,
            begin_line: line,
            end_line: line,
            role,
            paradigm,
            ..Default::default()
        };
        self.archive.define(record)?;
        Ok(*self.regions.entry(used).or_insert(id))
    }

    /// Each counter is a class of one member.
    pub(super) fn metric(&mut self, used: CounterId) -> otf2::Result<MetricRef> {
        if let Some(&id) = self.metrics.get(&used) {
            return Ok(id);
        }
        let (id, counter) = (self.metrics.len() as u32, &self.definitions[used]);
        let member = def::MetricMember {
            id: MetricMemberRef(id),
            name: self.string(&counter.name)?,
            description: self.string("")?,
            metric_type: MetricType::OTHER,
            mode: match counter.kind {
                CounterKind::Total => MetricMode::ACCUMULATED_START,
                CounterKind::Increment => MetricMode::ACCUMULATED_LAST,
                _ => MetricMode::ABSOLUTE_POINT,
            },
            value_type: Type::DOUBLE,
            base: Base::DECIMAL,
            exponent: 0,
            unit: self.string(&counter.unit)?,
        };
        self.archive.define(member)?;
        self.archive.define(def::MetricClass {
            id: MetricRef(id),
            members: vec![MetricMemberRef(id)],
            occurrence: match counter.is_synchronous {
                true => MetricOccurrence::SYNCHRONOUS,
                false => MetricOccurrence::ASYNCHRONOUS,
            },
            recorder_kind: RecorderKind::UNKNOWN,
        })?;
        Ok(*self.metrics.entry(used).or_insert(MetricRef(id)))
    }

    pub(super) fn attribute(&mut self, (name, value): &Attribute) -> otf2::Result<otf2::Attribute> {
        let value = match value {
            Value::Integer(number) => otf2::Value::I64(*number),
            Value::Float(number) => otf2::Value::F64(*number),
            Value::Text(text) => otf2::Value::String(self.string(text)?),
        };
        self.typed_attribute(name, value)
    }

    pub(super) fn typed_attribute(
        &mut self,
        name: &str,
        value: otf2::Value,
    ) -> otf2::Result<otf2::Attribute> {
        let (name, value_type) = (self.string(name)?, value.value_type());
        let next = AttributeRef(self.attributes.len() as u32);
        let id = *self.attributes.entry((name, value_type)).or_insert(next);
        if id == next {
            let description = self.string("")?;
            self.archive.define(def::Attribute { id, name, value_type, description })?;
        }
        Ok((id, value))
    }

    pub(super) fn parameter(
        &mut self,
        name: &str,
        parameter_type: ParameterType,
    ) -> otf2::Result<ParameterRef> {
        let (name, next) = (self.string(name)?, ParameterRef(self.parameters.len() as u32));
        let id = *self.parameters.entry((name, parameter_type)).or_insert(next);
        if id == next {
            self.archive.define(def::Parameter { id, name, parameter_type })?;
        }
        Ok(id)
    }

    /// For each communicator of collectives, the position of its group.
    pub(super) fn comm_groups(&self) -> BTreeMap<u32, usize> {
        let of_group = |(purpose, comm): (&Purpose, &CommRef)| match purpose {
            Purpose::Collectives(group) => Some((comm.0, group.index())),
            Purpose::Messages(_) => None,
        };
        self.comms.iter().filter_map(of_group).collect()
    }

    pub(super) fn comm(&mut self, purpose: Purpose) -> CommRef {
        let next = CommRef(self.comms.len() as u32 + 1);
        *self.comms.entry(purpose).or_insert(next)
    }
}
