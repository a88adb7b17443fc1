//! How each type of field is listed.

use super::Line;
use super::line::push_escaped;
use super::names::Key;
use crate::constants::*;
use crate::{IdMap, MetricValue, Text, Value};

pub(crate) trait Show {
    fn show(&self, line: &mut Line<'_>);
}

impl<T: Show + ?Sized> Show for &T {
    #[inline(always)]
    fn show(&self, line: &mut Line<'_>) {
        (**self).show(line);
    }
}

#[inline(always)]
pub(super) fn reference(line: &mut Line<'_>, key: Key, is_undefined: bool) {
    match line.names.label(key) {
        _ if is_undefined => line.text("UNDEFINED"),
        Some(label) => line.out.extend_from_slice(label),
        None => invalid(line, key),
    }
}

#[cold]
fn invalid(line: &mut Line<'_>, key: Key) {
    line.display(format_args!("INVALID <{}>", key.1));
}

macro_rules! show_numbers {
    ($($ty:ty),*) => {$(
        impl Show for $ty {
            #[inline]
            fn show(&self, line: &mut Line<'_>) {
                line.number(*self);
            }
        }
    )*};
}

show_numbers!(u8, u16, u32, u64, i8, i16, i32, i64);

macro_rules! show_by_display {
    ($($ty:ty)*) => {$(
        impl Show for $ty {
            fn show(&self, line: &mut Line<'_>) {
                line.display(self);
            }
        }
    )*};
}

show_by_display! {
    String ParadigmClass ParadigmProperty RegionRole RegionFlags LocationType LocationGroupType SystemTreeDomain
    GroupType GroupFlags CommFlags RmaWinFlags CollectiveOp MeasurementMode MetricType MetricOccurrence MetricScope
    RecorderKind Base ParameterType CartPeriodicity InterruptGeneratorMode LockType RmaSyncType RmaSyncLevel
    RmaAtomicType IoParadigmClass IoParadigmFlags IoParadigmProperty IoHandleFlags IoAccessMode IoCreationFlags
    IoStatusFlags IoSeekOption IoOperationMode IoOperationFlags MarkerSeverity MarkerScope ThumbnailType MetricMode
    Type MappingType
}

impl Show for Paradigm {
    fn show(&self, line: &mut Line<'_>) {
        match line.names.label((*self).into()) {
            Some(label) => line.out.extend_from_slice(label),
            None => line.display(self),
        }
    }
}

impl Show for Text {
    fn show(&self, line: &mut Line<'_>) {
        line.text("\"");
        push_escaped(line.out, &self.0);
        line.text("\"");
    }
}

/// As C's `%g`: six significant digits, without trailing zeros.
impl Show for f64 {
    fn show(&self, line: &mut Line<'_>) {
        let trimmed = |digits: &str| match digits.contains('.') {
            true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => digits.to_owned(),
        };
        let scientific = format!("{self:.5e}");
        match scientific
            .split_once('e')
            .and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?)))
        {
            Some((_, exponent @ -4..6)) => {
                line.text(&trimmed(&format!("{self:.*}", (5 - exponent) as usize)))
            }
            Some((digits, exponent)) => line.display(format_args!("{}e{exponent:+03}", trimmed(digits))),
            None => {
                line.text(if self.is_sign_negative() { "-" } else { "" });
                line.text(if self.is_nan() { "nan" } else { "inf" });
            }
        }
    }
}

impl Show for f32 {
    fn show(&self, line: &mut Line<'_>) {
        f64::from(*self).show(line);
    }
}

impl Show for MetricValue {
    fn show(&self, line: &mut Line<'_>) {
        match self {
            Self::U64(value) => line.number(*value),
            Self::I64(value) => line.number(*value),
            Self::F64(value) => value.show(line),
            Self::Other(_, bits) => line.display(format_args!("{bits:08x}")),
        }
    }
}

impl Show for IdMap {
    fn show(&self, line: &mut Line<'_>) {
        let (open, entries, close): (_, Vec<_>, _) = match self {
            Self::Dense(ids) => ("[", ids.iter().map(u64::to_string).collect(), "]"),
            Self::Sparse(pairs) => {
                ("{", pairs.iter().map(|(local, global)| format!("{local}=>{global}")).collect(), "}")
            }
        };
        line.display(format_args!("{open}{}{close}", entries.join(",")));
    }
}

/// A property of an I/O paradigm.
impl Show for (IoParadigmProperty, Value) {
    fn show(&self, line: &mut Line<'_>) {
        let (property, value) = self;
        line.display(format_args!("({property}; {}; ", value.value_type()));
        value.show(line);
        line.text(")");
    }
}
