//! Controllers, which create, update and delete their parents' children.

mod fixture;
