// swift-tools-version:5.9
// Untested: no Swift compiler has read this. It wraps an installed libharken; see docs/sdk.md.

import PackageDescription

let package = Package(
    name: "Harken",
    products: [.library(name: "CHarken", targets: ["CHarken"])],
    targets: [.systemLibrary(name: "CHarken", path: "cpp/include/harken", pkgConfig: "harken")]
)
