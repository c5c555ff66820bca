//! `include_dir!` lets cargo see a changed file, but not a new one.

fn main() {
    println!("cargo::rerun-if-changed=sdk");
    println!("cargo::rerun-if-changed=templates");
}
