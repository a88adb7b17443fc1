//! The places from which a host launches work. Each distinct one is kept once, and rows refer to it by number.

use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

use proftool_trace::{RegionId, Shape};
use rustc_hash::FxHashMap;

/// Numbers distinct values. Threads race for the numbers, so no result may depend on their order.
pub(crate) struct Numbering<T>(Mutex<Numbered<T>>);

struct Numbered<T> {
    numbers: FxHashMap<T, u32>,
    values: Vec<T>,
}

impl<T> Default for Numbering<T> {
    fn default() -> Self {
        Self(Mutex::new(Numbered { numbers: FxHashMap::default(), values: Vec::new() }))
    }
}

impl<T: Clone + Eq + Hash> Numbering<T> {
    pub(crate) fn number(&self, value: T) -> u32 {
        let Numbered { numbers, values } = &mut *self.lock();
        *numbers.entry(value).or_insert_with_key(|value| {
            values.push(value.clone());
            values.len() as u32 - 1
        })
    }

    pub(crate) fn get(&self, number: u32) -> T {
        self.lock().values[number as usize].clone()
    }

    fn lock(&self) -> MutexGuard<'_, Numbered<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What is open around a launch.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Site {
    pub(super) operator: Option<RegionId>,
    pub(super) frame: Option<RegionId>,
    /// Among [`Sites::scopes`], as are the annotations.
    pub(super) modules: Option<u32>,
    pub(super) annotations: Option<u32>,
    /// Among [`Sites::shapes`]: that of the innermost operator that has one.
    pub(super) shape: Option<u32>,
}

/// The innermost of some nested regions, and the scope around it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Scope {
    pub(super) region: RegionId,
    pub(super) outer: Option<u32>,
}

#[derive(Default)]
pub(super) struct Sites {
    pub(super) sites: Numbering<Site>,
    pub(super) scopes: Numbering<Scope>,
    /// Each with its operator or kernel.
    pub(super) shapes: Numbering<(RegionId, Shape)>,
}

impl Sites {
    /// The regions of a scope, from the innermost out.
    pub(super) fn nested(&self, scope: Option<u32>) -> impl Iterator<Item = RegionId> {
        let get = |number: Option<u32>| Some(self.scopes.get(number?));
        std::iter::successors(get(scope), move |scope| get(scope.outer)).map(|scope| scope.region)
    }
}
