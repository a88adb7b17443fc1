//! Puts the annex of the whole archive into its definitions.

use proftool_annex::otf2::{ANNEX, ArchiveAnnex};
use proftool_otf2::{self as otf2, SystemTreeNodeRef, def};

use super::catalog::Catalog;
use crate::error::Result;

/// A string must fit one chunk of definitions, and a viewer may show it whole.
const PIECE_BYTES: usize = 32 << 10;

/// Defines the machine, which all processes that are defined later belong to.
pub(super) fn define_machine(catalog: &mut Catalog<'_>) -> otf2::Result<SystemTreeNodeRef> {
    let (id, name) = (SystemTreeNodeRef(0), catalog.string("machine")?);
    catalog.archive.define(def::SystemTreeNode { id, name, class_name: name, ..Default::default() })?;
    Ok(id)
}

pub(super) fn define(annex: &ArchiveAnnex, node: SystemTreeNodeRef, catalog: &mut Catalog<'_>) -> Result<()> {
    let (name, text) = (catalog.string(ANNEX)?, serde_json::to_string(annex).map_err(std::io::Error::from)?);
    let mut rest = text.as_str();
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
        let value = otf2::Value::String(catalog.string(piece)?);
        catalog.archive.define(def::SystemTreeNodeProperty { node, name, value })?;
    }
    Ok(())
}
