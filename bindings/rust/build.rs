//! Links libharken from the folder of `harken package`: the one that holds this crate, or else the
//! one that `HARKEN_DIR` names.

use std::{env, path::Path};

fn main() {
    println!("cargo::rerun-if-env-changed=HARKEN_DIR");
    let package = env::var("HARKEN_DIR").unwrap_or("../..".into());
    let folder = std::path::absolute(Path::new(&package).join("lib")).expect("a working folder");
    assert!(
        folder.is_dir(),
        "{} is missing; set HARKEN_DIR to a folder that `harken package` wrote",
        folder.display()
    );
    println!("cargo::rerun-if-changed={}", folder.display()); // as when the package is moved
    println!("cargo::rustc-link-search=native={}", folder.display());
    println!("cargo::rustc-link-lib=dylib=harken");
    // An app's build script reads this as DEP_HARKEN_LIB.
    println!("cargo::metadata=lib={}", folder.display());
    if env::var_os("CARGO_CFG_UNIX").is_some() {
        // For this crate's example and tests. Cargo does not pass it on to an app.
        for argument in ["-Xlinker", "-rpath", "-Xlinker", &folder.to_string_lossy()] {
            println!("cargo::rustc-link-arg={argument}");
        }
    }
}
