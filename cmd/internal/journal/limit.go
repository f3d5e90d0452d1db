package journal

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	period       = time.Minute
	linesPerKind = 10   // in one period
	maxKinds     = 1000 // any more count as one
)

// Lines are of one kind if they have the same message and the same values for
// these keys. So one noisy client hides no other.
var kindKeys = []string{"client", "uid", "code", "command"}

// A limiter passes the first lines of each kind in a period. Of the rest it keeps
// the last, and logs that when the period ends, with how many it stands for.
type limiter struct {
	slog.Handler
	*tally
}

type tally struct {
	mu    sync.Mutex
	kinds map[string]*kind
}

type kind struct {
	count   int
	last    slog.Record
	handler slog.Handler
}

func limit(h slog.Handler) limiter { return limiter{h, &tally{kinds: map[string]*kind{}}} }

func (l limiter) WithAttrs(attrs []slog.Attr) slog.Handler {
	return limiter{l.Handler.WithAttrs(attrs), l.tally}
}

func (l limiter) WithGroup(name string) slog.Handler {
	return limiter{l.Handler.WithGroup(name), l.tally}
}

func (l limiter) Handle(ctx context.Context, line slog.Record) error {
	name := line.Message
	for attr := range line.Attrs {
		if slices.Contains(kindKeys, attr.Key) {
			name += " " + attr.String()
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.kinds) == 0 {
		time.AfterFunc(period, l.endPeriod)
	}
	if l.kinds[name] == nil && len(l.kinds) >= maxKinds {
		name = ""
	}
	if l.kinds[name] == nil {
		l.kinds[name] = new(kind)
	}
	k := l.kinds[name]
	if k.count++; k.count <= linesPerKind {
		return l.Handler.Handle(ctx, line)
	}
	k.last, k.handler = line.Clone(), l.Handler
	return nil
}

func (t *tally) endPeriod() {
	t.mu.Lock()
	defer t.mu.Unlock()
	oldestFirst := func(a, b *kind) int { return a.last.Time.Compare(b.last.Time) }
	for _, k := range slices.SortedFunc(maps.Values(t.kinds), oldestFirst) {
		if k.count > linesPerKind {
			k.last.Add("times", k.count-linesPerKind)
			_ = k.handler.Handle(context.Background(), k.last) // there is nowhere else to say it
		}
	}
	clear(t.kinds)
}
