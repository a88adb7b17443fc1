//! What the names of libraries' calls mean, whichever format holds them.

mod roles;

pub(crate) use roles::role;
