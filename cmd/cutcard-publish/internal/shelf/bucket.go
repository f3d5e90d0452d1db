package shelf

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/bucket"
)

// Most hands that are asked for are new, and all proofs share the tree's right edge, so a small cache saves most
// requests. It is short-lived, so that one wrong answer from the bucket does not last.
const (
	cacheSize = 32 << 20
	cacheLife = time.Minute
)

type inBucket struct {
	ctx    context.Context
	bucket *bucket.Bucket
	prefix string

	mu     sync.Mutex
	cached map[string][]byte
	size   int
	since  time.Time
}

// InBucket claims the bucket at location for a use, and returns the shelf there. Its requests end with ctx.
func InBucket(ctx context.Context, location string, use bucket.Use) (Shelf, error) {
	b, err := bucket.Open(location)
	if err != nil {
		return nil, err
	}
	s := &inBucket{ctx: ctx, bucket: b, cached: map[string][]byte{}}
	if use == bucket.Private {
		s.prefix = "held/" // a release deletes the bundle, so it must never be the archive's own copy
	}
	return s, b.Claim(ctx, use)
}

func (s *inBucket) Bucket() string { return s.bucket.String() }

func (s *inBucket) Read(name string) ([]byte, error) {
	if data := s.recall(name); data != nil {
		return data, nil
	}
	data, err := s.bucket.Get(s.ctx, s.prefix+name)
	if err == nil {
		s.remember(name, data)
	}
	return data, err
}

func (s *inBucket) Has(name string) (bool, error) {
	_, err := s.bucket.Get(s.ctx, s.prefix+name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (s *inBucket) List(dir string) ([]string, error) {
	names, err := s.bucket.List(s.ctx, s.prefix+dir+"/")
	for i := range names {
		names[i] = strings.TrimPrefix(names[i], s.prefix)
	}
	return names, err
}

func (s *inBucket) Write(name string, data []byte) error {
	if name == Checkpoint {
		return s.bucket.Replace(s.ctx, s.prefix+name, data)
	}
	err := s.bucket.Create(s.ctx, s.prefix+name, data)
	if err == nil {
		s.remember(name, data)
	}
	return err
}

func (*inBucket) Sync() error { return nil }

func (s *inBucket) Remove(name string) error { return s.bucket.Delete(s.ctx, s.prefix+name) }

func (s *inBucket) recall(name string) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	if name == Checkpoint || time.Since(s.since) > cacheLife {
		return nil
	}
	return s.cached[name]
}

func (s *inBucket) remember(name string, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.size += len(data); s.size > cacheSize || time.Since(s.since) > cacheLife {
		clear(s.cached)
		s.size, s.since = len(data), time.Now()
	}
	s.cached[name] = data
}
