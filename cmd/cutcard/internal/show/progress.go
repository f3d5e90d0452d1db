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

// A Bar is Progress for work that learns its total as it goes.
type Bar struct {
	label string
	shown *progressbar.ProgressBar
	ended bool
}

// NewBar shows nothing until it is told something.
func NewBar(label string) *Bar { return &Bar{label: label} }

// Tell moves the bar.
func (b *Bar) Tell(done, total int64) {
	if b.ended {
		return
	}
	if b.shown == nil {
		b.shown = Progress(b.label, max(total, 1))
	}
	b.shown.ChangeMax64(total)
	_ = b.shown.Set64(done)
}

// End clears the bar for good.
func (b *Bar) End() {
	if b.shown != nil && !b.ended {
		_ = b.shown.Finish()
	}
	b.ended = true
}
