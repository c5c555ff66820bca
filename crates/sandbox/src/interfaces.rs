//! What a component imports and exports, read without compiling it.

use wasmparser::{BinaryReaderError, Parser, Payload};

use crate::load::{LoadError, check_header};
use crate::log::one_line;

/// The names at a component's boundary, such as `tributary:plugin/log@1.0.0`, in its own order.
#[derive(Debug, Default)]
pub struct Interfaces {
    /// What it needs of its host.
    pub imports: Vec<String>,
    /// What it offers.
    pub exports: Vec<String>,
}

impl Interfaces {
    /// Reads them from any component, whether or not it fits the contract.
    pub fn of(bytes: &[u8]) -> Result<Self, LoadError> {
        check_header(bytes)?;
        Self::parse(bytes).map_err(|error| LoadError::Invalid(one_line(&error.to_string())))
    }

    fn parse(bytes: &[u8]) -> Result<Self, BinaryReaderError> {
        let (mut found, mut depth) = (Self::default(), 0);
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::Version { .. } => depth += 1,
                Payload::End(_) => depth -= 1,
                Payload::ComponentImportSection(imports) if depth == 1 => {
                    for import in imports {
                        found.imports.push(one_line(import?.name.name));
                    }
                }
                Payload::ComponentExportSection(exports) if depth == 1 => {
                    for export in exports {
                        found.exports.push(one_line(export?.name.name));
                    }
                }
                _ => {}
            }
        }
        Ok(found)
    }
}
