//! A folder with a plugin's sources.

use std::path::{Path, PathBuf};

use crate::{Error, Kind, Language, sdk, toolchain};

/// A folder with a plugin's sources.
#[derive(Debug)]
pub struct Project {
    /// Absolute, since tools run inside it.
    pub(crate) dir: PathBuf,
    pub(crate) language: Language,
}

impl Project {
    /// Tells the language from the files in `dir`.
    pub fn open(dir: &Path) -> Result<Self, Error> {
        dir.read_dir().map_err(Error::io("read", dir))?;
        let mut marks = Self::marks(dir);
        let (language, file) = marks.next().ok_or_else(|| Error::NoProject(dir.to_owned()))?;
        if let Some((_, other)) = marks.next() {
            return Err(Error::Ambiguous(dir.to_owned(), [file, other]));
        }
        Ok(Self { dir: dir.canonicalize().map_err(Error::io("open", dir))?, language })
    }

    /// Runs the language's toolchain, whose output goes to standard error, and returns the
    /// component. Whether that fits the contract is for the caller to check.
    pub fn build(&self) -> Result<Vec<u8>, Error> {
        sdk::refresh(self)?;
        toolchain::build(self)
    }

    /// Each language that `dir` has a plugin in, with a file that says so.
    pub(crate) fn marks(dir: &Path) -> impl Iterator<Item = (Language, String)> {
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

    /// The WIT's world with the project's exports.
    pub(crate) fn world(&self) -> &'static str {
        match (self.exports(Kind::Aggregate), self.exports(Kind::Transform)) {
            (true, true) => "plugin",
            (true, false) => "aggregator",
            (false, _) => "transformer",
        }
    }
}
