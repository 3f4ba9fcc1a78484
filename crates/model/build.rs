//! Refuses targets without glibc, whose loader and option parser the commands rely on.
//!
//! The model itself needs neither. But the other crates all wait for it, so cargo runs this early,
//! before `rdma-sys` can fail for a reason that misleads.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = std::env::var("TARGET").expect("cargo sets TARGET");
    if !target.contains("-linux-gnu") {
        println!("cargo::error=rdmascope needs Linux and glibc, and cannot be built for {target}");
    }
}
