package publisher

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/anchor"
	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/folder"
	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/mirror"
	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/shelf"
	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/site"
	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/witness"
	"github.com/cutcard/cutcard/cmd/internal/bucket"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A logCopy is one log in the publisher's care: the current one, or a retired one.
type logCopy struct {
	site.Log
	archive *logsource.Log // nil without one
	panel   *witness.Panel
	monitor *monitor

	followed bool // a retired log, to its end, in this run
}

func openCopy(ctx context.Context, at Places, trust *proof.Trust, hold mirror.Hold, m *monitor) (*logCopy, error) {
	c := &logCopy{monitor: m}
	var shelves mirror.Shelves
	var err error
	if c.Files, err = folder.Open(at.StateDir); err != nil {
		return nil, err
	}
	if shelves.Public, err = openShelf(ctx, at.PublicBucket, bucket.Public, c.Files, folder.Public); err != nil {
		return nil, fmt.Errorf("public_bucket: %w", err)
	}
	if shelves.Held, err = openShelf(ctx, at.PrivateBucket, bucket.Private, c.Files, folder.Private); err != nil {
		return nil, fmt.Errorf("private_bucket: %w", err)
	}
	if at.Archive != "" {
		if c.archive, err = logsource.Open(ctx, at.Archive); err != nil {
			return nil, fmt.Errorf("archive: %w", err)
		}
	}
	if c.Mirror, err = mirror.Open(c.Files, shelves, trust, hold); err != nil {
		return nil, err
	}
	if c.Damage != nil {
		m.logger.Warn("copying the log again", "cause", c.Damage)
	}
	if c.panel, err = witness.NewPanel(trust, c.ProveTree, m.witnessed); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func openShelf(ctx context.Context, in string, use bucket.Use, files *folder.Folder, half string) (shelf.Shelf, error) {
	if in == "" {
		return shelf.OnDisk(files, half), nil
	}
	return shelf.InBucket(ctx, in, use)
}

func (c *logCopy) mend() error {
	missing, err := c.Mend()
	if missing != "" {
		c.monitor.logger.Warn("copying the log again", "cause", missing+" has gone")
	}
	return err
}

// release does two jobs, of which neither waits for the other.
func (c *logCopy) release() error { return errors.Join(c.Reread(), c.Release(time.Now())) }

func (c *logCopy) publish(ctx context.Context, head logsource.Head) error {
	cosigned, err := c.panel.Cosign(ctx, head)
	if err != nil {
		return err
	}
	return c.Publish(cosigned)
}

// safe is how much of the log this copy will never ask for again, unless it is damaged.
func (c *logCopy) safe() int64 { return min(c.Sizes().Copied, c.Published().Size) }

func (c *logCopy) whole() bool { return c.safe() > 0 && c.safe() == c.Sizes().Shown }

// retire readies a log that no appliance serves any more.
func (c *logCopy) retire() (err error) {
	if c.Origin() == "" && c.archive == nil {
		return errors.New("it holds no log; name the folder that its publisher used, or give its archive")
	}
	c.FindAnchor, err = anchor.Listed(c.Files)
	return err
}

// keep ends a retired log's holds on time, and copies whatever it lacks from its archive.
func (c *logCopy) keep(ctx context.Context) error {
	if err := c.mend(); err != nil || c.whole() && c.followed {
		return errors.Join(err, c.release())
	}
	head, err := c.Follow(c.furthest())
	c.followed = err == nil
	if err := errors.Join(err, c.release()); err != nil || c.whole() || !c.panel.Due() {
		return err
	}
	return c.publish(ctx, head)
}

// furthest is the archive, unless that stops short of the copy. Either may have missed the log's last records.
func (c *logCopy) furthest() mirror.Source {
	if c.archive == nil {
		return c.Itself()
	}
	if _, archived, err := c.archive.Checkpoint(); err == nil && archived.Size < c.Sizes().Shown {
		return c.Itself()
	}
	return c.archive
}
