//! Reads and unpacks a component's bytes, and recognizes those of a quick build.

use std::io::{self, Read};

use flate2::bufread::MultiGzDecoder;
use tributary_sandbox::MAX_COMPONENT_SIZE;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// An empty custom section: its ID, its size, the length of its name, and the name.
const QUICK_SECTION: &[u8] = b"\x00\x16\x15tributary-quick-build";

/// Why a gzipped component was not unpacked.
#[derive(Clone, Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages are the documentation")]
pub enum UnpackError {
    #[error("the gzip data unpacks to more than the limit of 64 MiB for a component")]
    TooLarge,
    #[error("the gzip data is corrupt or cut short; compress the component again")]
    Corrupt,
}

/// Reads a component, but no more of one than it takes to see that it is too large.
pub fn read_component(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_COMPONENT_SIZE + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Unpacks a gzipped component. Any other bytes are returned unchanged, for the sandbox to judge.
pub fn unpack_component(bytes: Vec<u8>) -> Result<Vec<u8>, UnpackError> {
    if !bytes.starts_with(&GZIP_MAGIC) || bytes.len() as u64 > MAX_COMPONENT_SIZE {
        return Ok(bytes);
    }
    let unpacked = || MultiGzDecoder::new(&*bytes).take(MAX_COMPONENT_SIZE + 1);
    // The first pass only counts, so data that is refused takes no memory.
    let size = io::copy(&mut unpacked(), &mut io::sink()).map_err(|_| UnpackError::Corrupt)?;
    if size > MAX_COMPONENT_SIZE {
        return Err(UnpackError::TooLarge);
    }
    let mut component = Vec::with_capacity(size as usize);
    unpacked().read_to_end(&mut component).map_err(|_| UnpackError::Corrupt)?;
    Ok(component)
}

/// Marks a component as a quick build. The mark stays with it when it is copied or compressed.
pub fn mark_quick_build(component: &mut Vec<u8>) {
    component.extend(QUICK_SECTION);
}

/// Whether [`mark_quick_build`] has marked this component.
pub fn is_quick_build(component: &[u8]) -> bool {
    component.ends_with(QUICK_SECTION)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_component_is_read_only_to_just_past_the_limit() {
        assert_eq!(read_component(io::repeat(0)).unwrap().len() as u64, MAX_COMPONENT_SIZE + 1);
    }
}
