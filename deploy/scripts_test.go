package deploy

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// The virtual machine is too slow for CI, so this keeps it and the manual in step.
func TestTheVirtualMachineRunsEveryCommandOfTheGuide(t *testing.T) {
	var followed strings.Builder
	for _, script := range matching(t, "vm/test/[0-9]*.sh") {
		for _, call := range regexp.MustCompile(`(?m)^follow (\S+) "(.+)"$`).FindAllStringSubmatch(contents(t, script), -1) {
			commands, err := exec.Command("awk", "-v", "heading="+call[2], "-f", "vm/test/section.awk", matching(t, "../docs/*/"+call[1])[0]).Output()
			if err != nil {
				t.Errorf("%s: %s has no commands under %q: %v", script, call[1], call[2], err)
			}
			followed.Write(commands)
		}
	}
	blocks := regexp.MustCompile("(?s)\n```sh\n(.*?)```").FindAllStringSubmatch(contents(t, "../docs/operator/deployment.md"), -1)
	if len(blocks) == 0 {
		t.Fatal("the guide has no commands")
	}
	for _, block := range blocks {
		if !strings.Contains(followed.String(), block[1]) {
			t.Errorf("no script in vm/test runs:\n%s", block[1])
		}
	}
}

func TestTheImagesTestFollowsEverySectionOfItsGuide(t *testing.T) {
	var followed string
	for _, file := range matching(t, "../cmd/internal/test/image/*_test.go") {
		followed += contents(t, file)
	}
	for _, section := range regexp.MustCompile(`(?m)^#+ `).Split(contents(t, "../docs/operator/image.md"), -1) {
		heading, text, _ := strings.Cut(section, "\n")
		if strings.Contains(text, "```sh") && !strings.Contains(followed, `("`+heading+`"`) {
			t.Errorf("no test follows %q", heading)
		}
	}
}

func TestScriptsParse(t *testing.T) {
	for _, pattern := range []string{"package/*.sh", "vm/*.sh", "vm/test/*.sh", "image/*.sh"} {
		for _, script := range matching(t, pattern) {
			if out, err := exec.Command("bash", "-n", script).CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		}
	}
}
