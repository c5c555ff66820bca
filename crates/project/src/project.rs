//! Detects a project's language and exports from its files.

use std::path::{Path, PathBuf};

use crate::{Error, Kind, Language, pieces};

/// A folder with a plugin's sources.
#[derive(Debug)]
pub struct Project {
    /// The path is absolute, because tools run with it as their working directory.
    pub(crate) dir: PathBuf,
    pub(crate) language: Language,
    /// Whether it exports `pieces` beside its aggregator. In Rust, a macro decides that instead.
    pub(crate) exports_pieces: bool,
}

impl Project {
    /// Opens the project in `dir`, and detects its language.
    pub fn open(dir: &Path) -> Result<Self, Error> {
        dir.read_dir().map_err(Error::io("read", dir))?;
        let mut languages = Self::detect_languages(dir);
        let (language, file) = languages.next().ok_or_else(|| Error::NoProject(dir.to_owned()))?;
        if let Some((_, other)) = languages.next() {
            return Err(Error::Ambiguous(dir.to_owned(), [file, other]));
        }
        let dir = dir.canonicalize().map_err(Error::io("open", dir))?;
        let mut project = Self { dir, language, exports_pieces: false };
        project.exports_pieces =
            project.exports(Kind::Aggregate) && pieces::is_imported(&project.dir, language);
        Ok(project)
    }

    /// Returns each language that `dir` has sources for, with the file that identifies it.
    pub(crate) fn detect_languages(dir: &Path) -> impl Iterator<Item = (Language, String)> {
        Language::ALL.into_iter().filter_map(|language| {
            let files = match language {
                Language::Rust => vec!["Cargo.toml".to_owned()],
                _ => Kind::ALL.map(|kind| language.source(kind)).into(),
            };
            Some((language, files.into_iter().find(|file| dir.join(file).is_file())?))
        })
    }

    pub(crate) fn exports(&self, kind: Kind) -> bool {
        self.dir.join(self.language.source(kind)).is_file()
    }

    /// The name of the WIT world that has the project's exports.
    pub(crate) fn world(&self) -> &'static str {
        match (self.exports(Kind::Aggregate), self.exports(Kind::Transform)) {
            (true, true) if self.exports_pieces => "plugin-in-pieces",
            (true, true) => "plugin",
            (true, false) if self.exports_pieces => "aggregator-in-pieces",
            (true, false) => "aggregator",
            (false, _) => "transformer",
        }
    }
}
