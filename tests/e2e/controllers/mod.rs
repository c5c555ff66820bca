//! Controllers, which create, update and delete their parents' children.

mod children;
mod examples;
mod fixture;
mod hazards_of_deletions;
mod hazards_of_writes;
mod indexed_job;
mod lifecycle;
mod metacontroller;
mod tools;
mod tools_cases;
mod tools_live;
mod tools_rights;
