package bucket

import (
	"context"
	"errors"
	"fmt"
)

// A Use says who may read a bucket. Access is usually granted for a whole bucket, so one has a single use for good.
type Use string

// The uses of a bucket.
const (
	Public  Use = "public"  // anyone, through a CDN
	Private Use = "private" // it has reveals that are held back
)

const useName = "cutcard-use"

// Claim marks the whole bucket, whatever the prefix, and refuses one that has the other use.
func (b *Bucket) Claim(ctx context.Context, use Use) error {
	whole := *b
	whole.prefix = ""
	err := whole.Create(ctx, useName, []byte(use+"\n"))
	if errors.Is(err, ErrOtherBytes) {
		return fmt.Errorf("the bucket %s is not a %s one, says its object %s; "+
			"neither the archive nor held reveals may share a bucket with the public log", b.Name, use, useName)
	}
	return err
}
