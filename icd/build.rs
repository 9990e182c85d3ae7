//! Sets the library's link options.

fn main() {
    // The dispatch table must reach our own `cl*` functions, not the loader's of the same names.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic");
    // Worker threads and the fork handlers outlive `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
