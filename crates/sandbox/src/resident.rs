//! Returns memory that the process no longer needs to the system.

const LOW_MMAP_THRESHOLD: i32 = 256 << 10;
/// List pages and most inputs are smaller than this, so they reuse the heap. glibc would raise its
/// threshold for them by itself, but stops doing so once one has been set.
const USUAL_MMAP_THRESHOLD: i32 = 8 << 20;

/// Returns freed memory to the system. Otherwise glibc keeps it for the process to use again.
pub fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: `malloc_trim` is thread-safe, takes no pointer, and releases only freed memory.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Runs work that briefly takes much memory, such as a compile, and keeps the process's peak low.
/// Neither its heap nor its code stays resident afterwards. If two calls overlap, the first to end
/// restores the usual threshold, which costs the other only some memory.
pub(crate) fn with_low_peak<T>(work: impl FnOnce() -> T) -> T {
    release_program_pages();
    set_mmap_threshold(LOW_MMAP_THRESHOLD);
    let result = work();
    set_mmap_threshold(USUAL_MMAP_THRESHOLD);
    release_free_memory();
    release_program_pages();
    result
}

/// Makes glibc give each block of at least this size a mapping of its own. Such a block grows without
/// a copy and leaves no gap in the heap, but costs page faults each time that it is allocated.
fn set_mmap_threshold(_bytes: i32) {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: `mallopt` takes the allocator's lock and no pointer. Any threshold is valid for the
    // blocks that already exist.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, _bytes);
        // glibc keeps this ratio when it adjusts the thresholds by itself.
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * _bytes);
    }
}

/// Unmaps the pages of the program's own file, many of which are used only to start or to compile.
/// They remain in the kernel's cache, and those that are still needed come back with a minor fault.
pub(crate) fn release_program_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if let Ok(program) = std::env::current_exe()
        && let Ok(smaps) = std::fs::read_to_string("/proc/self/smaps")
    {
        for range in unchanged_mappings(&smaps, &program.to_string_lossy()) {
            #[allow(unsafe_code)]
            // SAFETY: the range is read-only, stays mapped for as long as the process lives, and
            // holds only pages of the file. So the next access reads the same bytes.
            unsafe {
                libc::madvise(range.start as *mut _, range.len(), libc::MADV_DONTNEED);
            }
        }
    }
}

/// Finds the read-only mappings of `file` that have no private copy of a page. The loader makes such
/// copies for relocations, and a debugger for breakpoints.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn unchanged_mappings(smaps: &str, file: &str) -> Vec<std::ops::Range<usize>> {
    let address = |hex| usize::from_str_radix(hex, 16).ok();
    let (mut found, mut candidate) = (Vec::new(), None);
    for line in smaps.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [range, "r--p" | "r-xp", _, _, _, ref path @ ..] if path.join(" ") == file => {
                let range = range.split_once('-');
                candidate = range.and_then(|(start, end)| Some(address(start)?..address(end)?));
            }
            ["Anonymous:" | "Swap:", size, _] if size != "0" => candidate = None,
            // This is the last line about each mapping.
            ["VmFlags:", ..] => found.extend(candidate.take()),
            _ => {}
        }
    }
    found
}

#[cfg(all(test, target_os = "linux", target_env = "gnu"))]
mod tests {
    use super::*;

    #[test]
    fn only_unchanged_pages_of_the_program_are_released() {
        let mapping = |head: &str, anonymous: u32, swap: u32| {
            format!("{head}\nRss: 4 kB\nAnonymous: {anonymous} kB\nSwap: {swap} kB\nVmFlags: rd\n")
        };
        let smaps = [
            mapping("1000-2000 r--p 0 fe:00 7    /my bin/tributary", 0, 0),
            mapping("2000-a000 r-xp 0 fe:00 7    /my bin/tributary", 0, 0),
            mapping("a000-b000 r--p 0 fe:00 7    /my bin/tributary", 4, 0),
            mapping("b000-c000 r--p 0 fe:00 7    /my bin/tributary", 0, 4),
            mapping("c000-d000 rw-p 0 fe:00 7    /my bin/tributary", 0, 0),
            mapping("d000-e000 r-xp 0 fe:00 8    /other/my bin/tributary", 0, 0),
            mapping("e000-f000 r-xp 0 00:00 0", 0, 0),
        ];
        let found = unchanged_mappings(&smaps.concat(), "/my bin/tributary");
        assert_eq!(found, [0x1000..0x2000, 0x2000..0xa000]);
    }
}
