package seedsvc

import (
	"cmp"
	"context"
	"os"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/sys/unix"

	"github.com/cutcard/cutcard/seedsvc/internal/sequencer"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// Pruning says how far the log is pruned, and how far it could be now. Both are multiples of 256.
type Pruning struct {
	Pruned int64  `json:"pruned"` // the log's minimum index
	Limit  int64  `json:"limit"`
	HeldBy string `json:"held_by,omitzero"` // the minimum age, a publisher or a standby
}

// Prunable changes nothing. A standby or a retired log refuses.
func (s *Service) Prunable() (Pruning, error) {
	pruning, err := s.sequencer.Prunable()
	return Pruning(pruning), err
}

// Prune drops records while dealing goes on, up to before or the limit. The caller has read the records
// from "from" up to before back from an archive, whose first before records hash to root. Prune returns once
// their space is free. With all zero, it only finishes a call that was cut short.
func (s *Service) Prune(ctx context.Context, from, before int64, root tlog.Hash) (Pruning, error) {
	pruning, err := s.sequencer.Prune(ctx, sequencer.Archived{From: from, Before: before, Root: root})
	return Pruning(pruning), err
}

// Forget stops pruning from waiting for a publisher or a standby, until it is heard from again.
func (s *Service) Forget(ctx context.Context, name string) error {
	return s.sequencer.Forget(ctx, name)
}

func (cfg Config) minPruneAge() time.Duration {
	if strings.HasPrefix(cfg.Origin, proof.DevelopmentPrefix) {
		return cfg.MinPruneAge
	}
	return cmp.Or(cfg.MinPruneAge, 7*24*time.Hour)
}

// box names this appliance among those that share a store. Two boxes of one image have the same host name and paths,
// so the name also says when the mark was made, where the file system knows that.
func (s Storage) box() string {
	host, _ := os.Hostname() // it cannot fail on Linux
	var file unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, s.MarkFile, 0, unix.STATX_BTIME, &file)
	made := time.Unix(file.Btime.Sec, int64(file.Btime.Nsec)).UTC()
	return host + ":" + s.MarkFile + "@" + made.Format(time.RFC3339Nano)
}
