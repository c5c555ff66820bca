//! Detects a project's language and exports from its files.

use std::path::{Path, PathBuf};

use crate::{Error, Kind, Language, component, imports};

/// The world of a project that exports `reconcile` and more. The contract has no such world.
const COMBINED_WORLD: &str = "project";

/// A folder with a plugin's sources.
#[derive(Debug)]
pub struct Project {
    /// The path is absolute, because tools run with it as their working directory.
    pub(crate) dir: PathBuf,
    pub(crate) language: Language,
    /// Whether it exports `pieces` beside its aggregator. In Rust, a macro decides that instead.
    pub(crate) exports_pieces: bool,
    exports_reconcile: bool,
}

impl Project {
    /// Opens the project in `dir`, and detects its language.
    pub fn open(dir: &Path) -> Result<Self, Error> {
        dir.read_dir().map_err(Error::io("read", dir))?;
        let mut languages = Self::detect_languages(dir).into_iter();
        let (language, file) = languages.next().ok_or_else(|| Error::NoProject(dir.to_owned()))?;
        if let Some((_, other)) = languages.next() {
            return Err(Error::Ambiguous(dir.to_owned(), [file, other]));
        }
        let dir = dir.canonicalize().map_err(Error::io("open", dir))?;
        let has = |kind| dir.join(language.source(kind)).is_file();
        let imports = |module| imports::is_imported(&dir, language, module);
        let exports_pieces = has(Kind::Aggregate) && imports("pieces");
        let is_alone = !has(Kind::Aggregate) && !has(Kind::Transform);
        let exports_reconcile =
            has(Kind::Reconcile) && (is_alone || imports("reconcile") || imports("metacontroller"));
        Ok(Self { dir, language, exports_pieces, exports_reconcile })
    }

    /// Returns each language that `dir` has sources for, with the file that identifies it. A file
    /// named `reconcile` counts only if no other does, because an older project may have a script of
    /// that name.
    pub(crate) fn detect_languages(dir: &Path) -> Vec<(Language, String)> {
        let find = |kinds: &[Kind]| -> Vec<_> {
            let identify = |language: Language| {
                let files = match language {
                    Language::Rust => vec!["Cargo.toml".to_owned()],
                    _ => kinds.iter().map(|&kind| language.source(kind)).collect(),
                };
                Some((language, files.into_iter().find(|file| dir.join(file).is_file())?))
            };
            Language::ALL.into_iter().filter_map(identify).collect()
        };
        let found = find(&[Kind::Aggregate, Kind::Transform]);
        if found.is_empty() { find(&[Kind::Reconcile]) } else { found }
    }

    /// Whether the project exports this kind. In Rust, a macro decides that instead.
    pub(crate) fn exports(&self, kind: Kind) -> bool {
        match kind {
            Kind::Reconcile => self.exports_reconcile,
            _ => self.dir.join(self.language.source(kind)).is_file(),
        }
    }

    /// Whether the project's world imports `cache` and `prometheus`.
    pub(crate) fn can_read(&self) -> bool {
        self.exports(Kind::Aggregate) || self.exports_reconcile
    }

    /// The name of the world in [`Self::wit`] that has the project's exports.
    pub(crate) fn world(&self) -> &'static str {
        match self.world_without_reconcile() {
            Some(_) if self.exports_reconcile => COMBINED_WORLD,
            Some(world) => world,
            None => "controller",
        }
    }

    /// The contract, followed by the project's world if the contract lacks it.
    pub(crate) fn wit(&self) -> String {
        let contract = component::WIT;
        match self.world_without_reconcile() {
            Some(world) if self.exports_reconcile => format!(
                "{contract}\nworld {COMBINED_WORLD} {{\n  include {world};\n  include controller;\n}}\n"
            ),
            _ => contract.to_owned(),
        }
    }

    fn world_without_reconcile(&self) -> Option<&'static str> {
        match (self.exports(Kind::Aggregate), self.exports(Kind::Transform)) {
            (true, true) if self.exports_pieces => Some("plugin-in-pieces"),
            (true, true) => Some("plugin"),
            (true, false) if self.exports_pieces => Some("aggregator-in-pieces"),
            (true, false) => Some("aggregator"),
            (false, true) => Some("transformer"),
            (false, false) => None,
        }
    }
}
