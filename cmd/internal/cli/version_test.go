package cli

import (
	"runtime/debug"
	"testing"
)

func TestTheVersionComesFromTheBuild(t *testing.T) {
	const untagged = "v0.0.0-20261226101223-95f02908c5fc"
	for recorded, want := range map[string]string{"v1.2.3": "v1.2.3", untagged: untagged, "(devel)": "devel", "": "devel"} {
		if got := versionOf(&debug.BuildInfo{Main: debug.Module{Version: recorded}}); got != want {
			t.Errorf("%q gave %q", recorded, got)
		}
	}
}
