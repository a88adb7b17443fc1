use std::hash::{Hash, Hasher};
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;
use std::{fmt, slice};

use crate::capture::Capture;
use crate::{Frame, UserRule};

/// A list of frames, outermost first. Clones are cheap, and traces are equal when their frames are.
///
/// It prints one frame on each line, with no final newline.
///
/// ```
/// use proftool_stack::{Frame, StackTrace};
///
/// let trace: StackTrace = (1..=5).map(|line| Frame::new("train.py", line, "step")).collect();
/// let lines = |trace: StackTrace| trace.iter().map(Frame::line).collect::<Vec<_>>();
///
/// assert_eq!(trace.get(-1).unwrap().to_string(), r#"File "train.py", line 5, in step"#);
/// assert_eq!(trace.get(5), None);
/// assert_eq!(lines(trace.slice(1..-1)), [2, 3, 4]);
/// assert_eq!(lines(trace.slice_by(.., -2).unwrap()), [5, 3, 1]);
/// ```
#[derive(Clone)]
pub struct StackTrace(pub(crate) Storage);

#[derive(Clone)]
pub(crate) enum Storage {
    Captured(Arc<Capture>),
    Listed(Arc<[Frame]>),
}

impl StackTrace {
    /// All frames. For a captured trace, the first call resolves them.
    pub fn frames(&self) -> &[Frame] {
        self.shared_frames()
    }

    fn shared_frames(&self) -> &Arc<[Frame]> {
        match &self.0 {
            Storage::Captured(capture) => capture.frames(),
            Storage::Listed(frames) => frames,
        }
    }

    /// The same frames, without the addresses and transforms behind them.
    pub(crate) fn resolved(&self) -> Self {
        Self(Storage::Listed(self.shared_frames().clone()))
    }

    /// The number of frames.
    pub fn len(&self) -> usize {
        self.frames().len()
    }

    /// Whether there are no frames.
    pub fn is_empty(&self) -> bool {
        self.frames().is_empty()
    }

    /// The frames, outermost first.
    pub fn iter(&self) -> slice::Iter<'_, Frame> {
        self.frames().iter()
    }

    /// The frame at `index`, where 0 is the outermost and -1 the innermost.
    pub fn get(&self, index: isize) -> Option<&Frame> {
        self.frames().get(usize::try_from(self.absolute(index)).ok()?)
    }

    /// The innermost frame.
    pub fn last(&self) -> Option<&Frame> {
        self.frames().last()
    }

    /// Python's `trace[start:end]`: negative bounds count from the end, bounds out of range are
    /// clamped, and a start past the end gives an empty trace.
    #[must_use]
    pub fn slice(&self, range: impl RangeBounds<isize>) -> Self {
        self.slice_by(range, 1).unwrap_or_default()
    }

    /// Python's `trace[start:end:step]`, or `None` if `step` is 0. A negative step walks from `start`
    /// down to `end`, so `slice_by(.., -1)` is the trace reversed.
    #[must_use]
    pub fn slice_by(&self, range: impl RangeBounds<isize>, step: isize) -> Option<Self> {
        let (len, direction) = (self.len() as isize, step.signum());
        let (first, beyond) = match direction {
            0 => return None,
            1 => (0, len),
            _ => (len - 1, -1),
        };
        let position = |index, shift| {
            self.absolute(index).saturating_add(shift).clamp(first.min(beyond), first.max(beyond))
        };
        let start = match range.start_bound() {
            Bound::Included(&index) => position(index, 0),
            Bound::Excluded(&index) => position(index, direction),
            Bound::Unbounded => first,
        };
        let end = match range.end_bound() {
            Bound::Included(&index) => position(index, direction),
            Bound::Excluded(&index) => position(index, 0),
            Bound::Unbounded => beyond,
        };
        let offsets = (0..(end - start) * direction).step_by(step.unsigned_abs());
        Some(offsets.map(|offset| self.frames()[(start + offset * direction) as usize].clone()).collect())
    }

    fn absolute(&self, index: isize) -> isize {
        if index < 0 { index + self.len() as isize } else { index }
    }

    /// The frames that the default [`UserRule`] takes for the user's. There may be none.
    #[must_use]
    pub fn user_frames(&self) -> Self {
        UserRule::new().user_frames(self)
    }

    /// The innermost frame that the default [`UserRule`] takes for the user's.
    pub fn last_user_frame(&self) -> Option<&Frame> {
        UserRule::new().last_user_frame(self)
    }
}

impl Default for StackTrace {
    fn default() -> Self {
        Self(Storage::Listed(Arc::default()))
    }
}

impl FromIterator<Frame> for StackTrace {
    fn from_iter<I: IntoIterator<Item = Frame>>(frames: I) -> Self {
        Self(Storage::Listed(frames.into_iter().collect()))
    }
}

impl From<Vec<Frame>> for StackTrace {
    fn from(frames: Vec<Frame>) -> Self {
        Self(Storage::Listed(frames.into()))
    }
}

impl AsRef<[Frame]> for StackTrace {
    fn as_ref(&self) -> &[Frame] {
        self.frames()
    }
}

impl<'a> IntoIterator for &'a StackTrace {
    type Item = &'a Frame;
    type IntoIter = slice::Iter<'a, Frame>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl PartialEq for StackTrace {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.frames(), other.frames()) || self.frames() == other.frames()
    }
}

impl Eq for StackTrace {}

impl Hash for StackTrace {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.frames().hash(state);
    }
}

impl fmt::Display for StackTrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, frame) in self.iter().enumerate() {
            write!(f, "{}{frame}", if index == 0 { "" } else { "\n" })?;
        }
        Ok(())
    }
}

impl fmt::Debug for StackTrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self).finish()
    }
}
