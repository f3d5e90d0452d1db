package show

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// Progress returns a bar on standard error, if that is a terminal, which clears itself when finished.
// A total of -1 means that the total is not known.
func Progress(label string, total int64) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total,
		progressbar.OptionSetDescription(label),
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionShowCount(),
		progressbar.OptionClearOnFinish())
}

// WithProgress shows a bar for as long as work runs.
func WithProgress(label string, work func(tell func(done, total int64)) error) error {
	bar := Progress(label, 1)
	defer bar.Finish() //nolint:errcheck // only a display
	return work(func(done, total int64) {
		bar.ChangeMax64(total)
		_ = bar.Set64(done)
	})
}
