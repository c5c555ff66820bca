//! Controllers, which create, update and delete their parents' children.

mod children;
mod fixture;
mod hazards_of_deletions;
mod hazards_of_writes;
mod indexed_job;
mod metacontroller;
