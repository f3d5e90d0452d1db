// The Go toolchain's wasm_exec.js, which the build supplies under this name.
declare module "go-runtime";
