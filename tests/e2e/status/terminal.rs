//! `--wait`, on a terminal.

use std::fs::File;
use std::io::Read;
use std::os::fd::FromRawFd;
use std::process::{Command, Stdio};
use std::ptr;

use serde_json::json;
use tributary_testkit::lease;

use super::fixture::Place;
use crate::support::assert_mentions;

const RED: &str = "\x1b[31m";
const ERASE: &str = "\r\x1b[J";

/// Returns all that the command writes to a terminal.
#[allow(unsafe_code, reason = "std cannot open a pseudo-terminal")]
fn on_terminal(mut command: Command) -> String {
    let (mut screen, mut terminal) = (0, 0);
    // SAFETY: the call fills in two new descriptors, which nothing else owns, and the rest may be null.
    let (mut screen, terminal) = unsafe {
        let (name, settings, size) = (ptr::null_mut(), ptr::null(), ptr::null());
        assert_eq!(libc::openpty(&mut screen, &mut terminal, name, settings, size), 0);
        for descriptor in [screen, terminal] {
            libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
        }
        (File::from_raw_fd(screen), File::from_raw_fd(terminal))
    };
    command.stdin(Stdio::null()).stdout(terminal.try_clone().unwrap()).stderr(terminal);
    let mut child = command.spawn().unwrap();
    drop(command);
    // The read fails once the command has ended, and keeps what came before.
    let mut written = Vec::new();
    let _ = screen.read_to_end(&mut written);
    child.wait().unwrap();
    String::from_utf8(written).unwrap()
}

#[test]
fn a_terminal_gets_colour_and_live_progress_unless_the_environment_says_no() {
    let plane = lease();
    let place = Place::of(&plane);
    place.break_rollout(&place.workload("Deployment", "web", json!({})));
    let run = |variables: &[(&str, &str)]| {
        let mut command = place.command("deployment/web --wait --fail-fast=pods");
        command.envs(variables.iter().copied());
        on_terminal(command)
    };

    let live = run(&[]);
    let (frames, last) = live.rsplit_once(ERASE).expect(&live);
    assert_mentions(frames, &["Pod/web-1-a", RED]);
    assert!(frames.ends_with("\x1b[4A"), "the last frame is not erased: {live:?}");
    assert_mentions(last, &["Deployment web in namespace", RED]);

    let plain = run(&[("NO_COLOR", "1")]);
    assert!(plain.contains(ERASE) && !plain.contains(RED), "{plain:?}");
    let logged = run(&[("CI", "true")]);
    assert!(!logged.contains(ERASE) && logged.contains(" of Deployment/web"), "{logged:?}");
}
