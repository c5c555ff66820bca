//! `tributary status`. No kubelet runs, so the tests write the Pods' statuses.

mod access;
mod ci;
mod fixture;
mod forms;
mod rules;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod terminal;
mod usage;
mod waiting;
