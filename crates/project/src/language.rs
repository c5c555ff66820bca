//! The languages that a plugin can be written in, and the kinds of plugin.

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

    /// The language's name on the command line, which is also the name of its template folder.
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

    /// The source file for a plugin of this kind. A project that exports the kind has this file.
    pub fn source(self, kind: Kind) -> String {
        match self {
            Self::Rust => "src/lib.rs".to_owned(),
            Self::Python => format!("{}.py", kind.name()),
            _ => format!("{}.{}", kind.name(), self.name()),
        }
    }

    /// The shell command that installs the toolchain, when run in the project's folder.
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

/// An interface that a plugin can export.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Computes a parent's status.
    Aggregate,
    /// Rewrites an object before it is cached.
    Transform,
    /// Computes the children that a parent should have.
    Reconcile,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 3] = [Self::Aggregate, Self::Transform, Self::Reconcile];

    /// The interface's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Aggregate => "aggregate",
            Self::Transform => "transform",
            Self::Reconcile => "reconcile",
        }
    }
}
