package show

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const lineEvery = 30 * time.Second

// A Bar shows progress on standard error. On a terminal it clears itself at the end. Elsewhere, as in a job's log,
// it is a line now and then, so a short run prints nothing.
type Bar struct {
	label    string
	terminal bool
	drawn    *progressbar.ProgressBar
	lastLine time.Time
	ended    bool
}

// NewBar shows nothing until it is told something.
func NewBar(label string) *Bar {
	return &Bar{label: label, terminal: term.IsTerminal(int(os.Stderr.Fd())), lastLine: time.Now()}
}

// Tell moves the bar. A total of -1 means that the total is not known.
func (b *Bar) Tell(done, total int64) {
	switch {
	case b.ended || total == 0:
	case b.terminal:
		b.draw(done, total)
	case time.Since(b.lastLine) >= lineEvery:
		line := fmt.Sprintf("%s: %d", b.label, done)
		if b.lastLine = time.Now(); total > 0 {
			line += fmt.Sprintf(" of %d (%d%%)", total, 100*done/total)
		}
		fmt.Fprintln(os.Stderr, line)
	}
}

func (b *Bar) draw(done, total int64) {
	if b.drawn == nil {
		b.drawn = progressbar.NewOptions64(total,
			progressbar.OptionSetDescription(b.label),
			progressbar.OptionSetWriter(os.Stderr),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionShowCount(),
			progressbar.OptionClearOnFinish())
	}
	if total > 0 {
		b.drawn.ChangeMax64(total)
	}
	_ = b.drawn.Set64(done)
}

// End clears the bar for good.
func (b *Bar) End() {
	if b.drawn != nil && !b.ended {
		_ = b.drawn.Finish()
	}
	b.ended = true
}

// Counting returns a writer that tells the bar how many bytes it has been given.
func (b *Bar) Counting(total int64) io.Writer { return &counter{bar: b, total: total} }

type counter struct {
	bar         *Bar
	done, total int64
}

func (c *counter) Write(data []byte) (int, error) {
	c.done += int64(len(data))
	c.bar.Tell(c.done, c.total)
	return len(data), nil
}
