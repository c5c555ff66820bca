//! Writes new values into a user's file, and leaves the rest of it unchanged.

use std::io::{self, Write};
use std::path::Path;
use std::{fs, iter};

use serde_json::Value;
use tempfile::NamedTempFile;

use crate::document::Document;
use crate::error::Error;
use crate::files::{self, File};
use crate::{edit, text};

/// A file as it was read, which can be rewritten with new values.
pub struct Original {
    file: File,
    bytes: Vec<u8>,
    /// Every document in the file. An empty one is null.
    pub documents: Vec<Document>,
}

/// Reads each YAML file below a folder. The documents need not be Kubernetes objects.
pub fn read_originals(folder: &Path) -> Result<Vec<Original>, Error> {
    let read = |file: File| {
        let bytes = file.read()?;
        Ok(Original { documents: Document::parse_all(&file, bytes.clone())?, file, bytes })
    };
    files::within(folder, usize::MAX)?
        .into_iter()
        .filter(|file| !file.is_json())
        .map(read)
        .collect()
}

impl Original {
    /// Gives each document a new value. The file is replaced atomically, and only after its new
    /// content has been parsed and found to hold exactly those values.
    pub fn rewrite(&self, values: &[Value]) -> Result<(), Error> {
        let failed =
            |cause: &str| Error::new(self.file.name(), None, format!("not updated: {cause}"));
        let edited = self.edited(values).ok_or_else(|| {
            failed(
                "the change would reach other values, as it can through an anchor; edit it by hand",
            )
        })?;
        if self.file.read()? != self.bytes {
            return Err(failed("it has changed since it was read"));
        }
        replace(self.file.path(), &edited).map_err(|error| failed(&error.to_string()))
    }

    fn edited(&self, values: &[Value]) -> Option<Vec<u8>> {
        let before = text::decode(self.bytes.clone()).ok()?;
        let changes = iter::zip(self.documents.iter().map(|document| &*document.value), values);
        let bytes = text::encode_like(&self.bytes, &before, &edit::apply(&before, changes)?);
        let documents = Document::parse_all(&self.file, bytes.clone()).ok()?;
        documents.iter().map(|document| &*document.value).eq(values).then_some(bytes)
    }
}

/// Replaces the target of a symbolic link rather than the link, and keeps the file's permissions.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = fs::canonicalize(path)?;
    let permissions = fs::metadata(&path)?.permissions();
    if permissions.readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    let mut temporary = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    temporary.write_all(bytes)?;
    temporary.as_file().set_permissions(permissions)?;
    temporary.as_file().sync_all()?;
    temporary.persist(&path)?;
    Ok(())
}
