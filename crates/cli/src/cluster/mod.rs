//! Reads a real cluster. Every command but `serve` does so through a [`Reader`], which changes nothing.

mod fetched;
mod flags;
pub(crate) mod kinds;
mod lists;
mod names;
mod operator;
mod reader;

pub(crate) use self::fetched::{FetchedKind, FetchedObjects};
pub(crate) use self::flags::{Flags, parse_name, parse_namespace};
pub(crate) use self::lists::CachedLists;
pub(crate) use self::operator::{OperatorCluster, OperatorFlags};
pub(crate) use self::reader::{Forbidden, Reader};
