//! The languages that a plugin can be written in, and the two things that it can be.

/// A language that has templates and a toolchain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Language {
    Rust,
    Go,
    Python,
    JavaScript,
    TypeScript,
    C,
}

impl Language {
    /// Every language.
    pub const ALL: [Self; 6] =
        [Self::Rust, Self::Go, Self::Python, Self::JavaScript, Self::TypeScript, Self::C];

    /// Its name on the command line, and that of its templates' folder.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Go => "go",
            Self::Python => "python",
            Self::JavaScript => "js",
            Self::TypeScript => "ts",
            Self::C => "c",
        }
    }

    /// The file that holds a plugin of this kind. Except in Rust, where a macro does it, having
    /// the file is what makes a project export the kind.
    pub fn source(self, kind: Kind) -> String {
        match self {
            Self::Rust => "src/lib.rs".to_owned(),
            Self::Python => format!("{}.py", kind.name()),
            _ => format!("{}.{}", kind.name(), self.name()),
        }
    }

    /// The shell command that gets the toolchain, when run in the project's folder.
    pub fn setup(self) -> &'static str {
        match self {
            Self::Rust => "rustup target add wasm32-unknown-unknown",
            Self::Go => {
                "conda install -c conda-forge go-nocgo  # or Go 1.24 or later from go.dev/dl"
            }
            Self::Python => {
                "python3 -m venv .venv && .venv/bin/pip install 'componentize-py==0.25.*'"
            }
            Self::JavaScript | Self::TypeScript => "npm install",
            Self::C => "python3 -m venv .venv && .venv/bin/pip install 'ziglang==0.17.*'",
        }
    }
}

/// One of the contract's exported interfaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Computes a parent's status.
    Aggregate,
    /// Rewrites an object on its way into the cache.
    Transform,
}

impl Kind {
    /// Both kinds.
    pub const ALL: [Self; 2] = [Self::Aggregate, Self::Transform];

    /// The interface's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Aggregate => "aggregate",
            Self::Transform => "transform",
        }
    }
}
