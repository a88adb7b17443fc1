//! Which source map and filter are in force on each thread.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use crate::{FileFilter, Frame, SourceMap};

thread_local! {
    /// The open scopes, outermost first. It is gone while the thread's other locals are dropped.
    static SCOPES: RefCell<Vec<Rc<Transforms>>> = const { RefCell::new(Vec::new()) };
}

#[derive(Debug, Default)]
pub(crate) struct Transforms {
    pub(crate) map: Option<SourceMap>,
    pub(crate) filter: Option<FileFilter>,
}

impl Transforms {
    pub(crate) fn current() -> Self {
        let innermost = |scopes: &[Rc<Self>]| Self {
            map: scopes.iter().rev().find_map(|scope| scope.map.clone()),
            filter: scopes.iter().rev().find_map(|scope| scope.filter.clone()),
        };
        SCOPES.try_with(|scopes| innermost(&scopes.borrow())).unwrap_or_default()
    }

    pub(crate) fn apply(&self, frames: Arc<[Frame]>) -> Arc<[Frame]> {
        if self.filter.is_none() && self.map.is_none() {
            return frames;
        }
        let mut frames = frames.to_vec();
        if let Some(filter) = &self.filter {
            filter.apply(&mut frames);
        }
        if let Some(map) = &self.map {
            map.apply(&mut frames);
        }
        frames.into()
    }
}

/// Keeps a [`SourceMap`] or a [`FileFilter`] in force on this thread. Guards may be dropped in any
/// order, and cannot move to another thread.
#[derive(Debug)]
#[must_use = "the scope ends when the guard is dropped"]
pub struct ScopeGuard(Rc<Transforms>);

impl ScopeGuard {
    pub(crate) fn enter(transforms: Transforms) -> Self {
        let scope = Rc::new(transforms);
        let _ = SCOPES.try_with(|scopes| scopes.borrow_mut().push(scope.clone()));
        Self(scope)
    }
}

impl Drop for ScopeGuard {
    fn drop(&mut self) {
        let _ = SCOPES.try_with(|scopes| scopes.borrow_mut().retain(|scope| !Rc::ptr_eq(scope, &self.0)));
    }
}
