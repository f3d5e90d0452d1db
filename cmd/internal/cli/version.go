package cli

import (
	"cmp"
	"runtime/debug"
)

// Version names the release. The Makefile sets it at link time; otherwise it is the
// module's version, which `go install` and `go build` record.
var Version string

func init() {
	build, _ := debug.ReadBuildInfo()
	Version = cmp.Or(Version, versionOf(build))
}

func versionOf(build *debug.BuildInfo) string {
	if build == nil || build.Main.Version == "(devel)" {
		return "devel"
	}
	return cmp.Or(build.Main.Version, "devel")
}
