package cli

import "runtime/debug"

// Version names the release. The Makefile sets it at link time; otherwise it is the
// module's version, which `go install` and `go build` record.
var Version string

func init() {
	if info, ok := debug.ReadBuildInfo(); ok && Version == "" && info.Main.Version != "(devel)" {
		Version = info.Main.Version
	}
	if Version == "" {
		Version = "devel"
	}
}
