package deploy

import (
	"os/exec"
	"testing"
)

func TestScriptsParse(t *testing.T) {
	for _, pattern := range []string{"package/*.sh", "vm/*.sh", "vm/test/*.sh", "image/*.sh"} {
		for _, script := range matching(t, pattern) {
			if out, err := exec.Command("bash", "-n", script).CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		}
	}
}
