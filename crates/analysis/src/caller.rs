//! The operator, module and line of the user's on whose behalf a host's thread does something.

use proftool_trace::{Definitions, RegionId, RegionKind, Role};

/// What is open on a thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Caller {
    /// The operator that Python called: the outermost below the user's frame. The inner ones only say how it works.
    pub operator: Option<RegionId>,
    /// The innermost module.
    pub module: Option<RegionId>,
    /// The innermost of the user's frames.
    pub frame: Option<RegionId>,
}

impl Caller {
    pub(crate) fn enter(
        mut self,
        region: RegionId,
        definitions: &Definitions,
        is_user_frame: &[bool],
    ) -> Self {
        match (definitions[region].role, definitions[region].kind) {
            (Role::Module, _) => self.module = Some(region),
            (_, RegionKind::Work) => self.operator = self.operator.or(Some(region)),
            (_, RegionKind::Frame) if is_user_frame[region.index()] => {
                (self.operator, self.frame) = (None, Some(region))
            }
            _ => {}
        }
        self
    }
}
