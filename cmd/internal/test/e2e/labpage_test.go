package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
)

// A browser cannot be asked about paper, so the page gets its print styles on a screen as wide as A4's text.
func TestLabReportFitsThePrintedPage(t *testing.T) {
	cards, err := rig.Holdem.Unshuffled()
	rig.Check(t, err)
	path := filepath.Join(t.TempDir(), "report.html")
	stats := rig.Command(t, "cutcard", "stats", "--html", path, "-")
	stats.Stdin = strings.NewReader(strings.Repeat(strings.Trim(fmt.Sprintf("%v", cards), "[]")+"\n", 1000))
	rig.Finish(t, stats).Want(t, 1)

	page, err := os.ReadFile(path)
	rig.Check(t, err)
	printed := strings.NewReplacer("@media print", "@media all", "Content-Security-Policy", "none").Replace(string(page))
	rig.Check(t, os.WriteFile(path, []byte(printed+`<script>
		document.documentElement.style.width = "180mm";
		const edge = document.documentElement.getBoundingClientRect().right + 1;
		const cells = [...document.querySelectorAll("td")];
		document.title = "cut off: " + cells.filter(cell => cell.getBoundingClientRect().right > edge).length;
	</script>`), 0o600))
	browser := exec.Command("chromium", "--headless", "--no-sandbox", "--disable-background-networking",
		"--user-data-dir="+rig.Dir(t), "--dump-dom", "file://"+path)
	if dom := rig.Finish(t, browser).Want(t, 0); !strings.Contains(dom, "<title>cut off: 0<") {
		t.Errorf("%.500s", dom)
	}
}
