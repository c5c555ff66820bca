//! What can be measured of a process from outside it.

use std::time::Duration;

use anyhow::Result;
use tributary_testkit::Client;

/// The CPU time of all of a process's threads, living or not, in user and kernel mode. `/proc` has
/// it only in hundredths of a second.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub(super) fn cpu_time(id: u32) -> Result<Duration> {
    let (id, mut clock, mut time) = (id.try_into()?, 0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: each call only writes to the variable that it is given.
    let is_read = unsafe {
        libc::clock_getcpuclockid(id, &mut clock) == 0 && libc::clock_gettime(clock, &mut time) == 0
    };
    anyhow::ensure!(is_read, "process {id} has exited");
    Ok(Duration::new(time.tv_sec.try_into()?, time.tv_nsec.try_into()?))
}

#[cfg(not(target_os = "linux"))]
pub(super) fn cpu_time(_: u32) -> Result<Duration> {
    anyhow::bail!("the benchmark needs Linux")
}

/// A page of Prometheus metrics.
pub(super) struct Metrics(pub(super) String);

impl Metrics {
    pub(super) fn of_server(client: &Client) -> Result<Self> {
        Ok(Self(client.request("GET", "/metrics", None)?.as_str().unwrap_or_default().to_owned()))
    }

    /// The sum of a metric's series that have these labels.
    pub(super) fn sum(&self, name: &str, labels: &[(&str, &str)]) -> f64 {
        let labels = Vec::from_iter(labels.iter().map(|(key, value)| format!("{key}=\"{value}\"")));
        let value = |line: &str| {
            let (held, value) = line.strip_prefix(name)?.strip_prefix('{')?.rsplit_once("} ")?;
            let has = |label: &String| held.split(',').any(|it| it == label);
            labels.iter().all(has).then(|| value.parse::<f64>().ok())?
        };
        self.0.lines().filter_map(value).fold(0.0, |sum, value| sum + value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_series_with_that_name_and_those_labels_are_added() {
        let page = [
            r#"requests{resource="pods",verb="GET"} 2"#,
            r#"requests{resource="nodes",subresource="pods",verb="GET"} 4"#,
            r#"requests{resource="pods",verb="LIST"} 1e+01"#,
            r#"requests_failed{resource="pods"} 100"#,
        ];
        assert_eq!(Metrics(page.join("\n")).sum("requests", &[("resource", "pods")]), 12.0);
    }
}
