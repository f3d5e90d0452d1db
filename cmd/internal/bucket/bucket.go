// Package bucket keeps a log's files in an S3 bucket. The daemon must never import it.
package bucket

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/minio/minio-go/v7"
)

// MaxSize is the most that Get returns, once unpacked. The largest possible entry bundle fits.
const MaxSize = 17 << 20

// ErrOtherBytes is why Create leaves an object as it is.
var ErrOtherBytes = errors.New("it is already there with other bytes, and was left as it is")

// A Bucket is the objects below one prefix. It is safe for concurrent use. Each request is tried again while the
// server is busy or out of reach, for about ten seconds and never past its timeout.
type Bucket struct {
	Name string // without the prefix

	prefix  string // empty, or ends in a slash
	timeout time.Duration
	client  *minio.Core
}

func (b *Bucket) String() string { return strings.TrimSuffix(scheme+b.Name+"/"+b.prefix, "/") }

// Get returns an object, unpacked. The error is fs.ErrNotExist only if the bucket is there and says that it has none.
func (b *Bucket) Get(ctx context.Context, name string) (data []byte, err error) {
	err = b.do(ctx, "read", name, func(ctx context.Context) error {
		var options minio.GetObjectOptions
		options.Set("Accept-Encoding", "gzip") // or some servers unpack it themselves
		body, _, header, err := b.client.GetObject(ctx, b.Name, b.prefix+name, options)
		if err != nil {
			return err
		}
		defer body.Close()
		data, err = unpack(body, header)
		return err
	})
	return data, err
}

func unpack(body io.Reader, header http.Header) (_ []byte, err error) {
	if strings.Contains(header.Get("Content-Encoding"), "gzip") {
		if body, err = gzip.NewReader(body); err != nil {
			return nil, err
		}
	}
	data, err := io.ReadAll(io.LimitReader(body, MaxSize+1))
	if len(data) > MaxSize {
		return nil, errors.New("it is larger than any file of a log can be")
	}
	return data, err
}

// Create stores an object that never changes, and that caches may keep for ever. Finding the same bytes there is
// success. Entry bundles are stored with gzip as their Content-Encoding.
func (b *Bucket) Create(ctx context.Context, name string, data []byte) error {
	// Some servers ignore If-None-Match, so look first. The condition settles a race where it is honoured.
	stored, err := b.Get(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		options := minio.PutObjectOptions{
			ContentType:  cmp.Or(mime.TypeByExtension(path.Ext(name)), "application/octet-stream"),
			CacheControl: "max-age=31536000, immutable",
		}
		options.SetMatchETagExcept("*")
		err = b.put(ctx, name, data, options)
		if reply, _ := errors.AsType[minio.ErrorResponse](err); reply.StatusCode != http.StatusPreconditionFailed {
			return err
		}
		stored, err = b.Get(ctx, name)
	}
	if err == nil && !bytes.Equal(stored, data) {
		return fmt.Errorf("cannot write %s/%s: %w", b, name, ErrOtherBytes)
	}
	return err
}

// Replace stores an object that caches must not keep, such as the checkpoint. Without an extension it is text.
func (b *Bucket) Replace(ctx context.Context, name string, data []byte) error {
	return b.put(ctx, name, data, minio.PutObjectOptions{
		ContentType:  cmp.Or(mime.TypeByExtension(path.Ext(name)), "text/plain; charset=utf-8"),
		CacheControl: "no-cache",
	})
}

// Delete removes an object, if it is there.
func (b *Bucket) Delete(ctx context.Context, name string) error {
	return b.do(ctx, "delete", name, func(ctx context.Context) error {
		return b.client.RemoveObject(ctx, b.Name, b.prefix+name, minio.RemoveObjectOptions{})
	})
}

func (b *Bucket) put(ctx context.Context, name string, data []byte, options minio.PutObjectOptions) error {
	if strings.Contains("/"+name, "/tile/entries/") {
		data, options.ContentEncoding = pack(data), "gzip"
	}
	// This turns off only the signing in chunks, which not all servers take.
	options.DisableContentSha256 = true
	forLock, forSignature := md5.Sum(data), sha256.Sum256(data) // Object Lock demands Content-MD5
	return b.do(ctx, "write", name, func(ctx context.Context) error {
		_, err := b.client.PutObject(ctx, b.Name, b.prefix+name, bytes.NewReader(data), int64(len(data)),
			base64.StdEncoding.EncodeToString(forLock[:]), hex.EncodeToString(forSignature[:]), options)
		return err
	})
}

var packers = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func pack(data []byte) []byte {
	var packed bytes.Buffer
	packer := packers.Get().(*gzip.Writer)
	defer packers.Put(packer)
	packer.Reset(&packed)
	_, _ = packer.Write(data) // a buffer cannot fail
	_ = packer.Close()
	return packed.Bytes()
}

// do gives a request its deadline, and puts its failure in an operator's words.
func (b *Bucket) do(parent context.Context, verb, name string, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(parent, b.timeout)
	defer cancel()
	err := request(ctx)
	if err == nil {
		return nil
	}
	server := b.client.EndpointURL().Host
	reply, _ := errors.AsType[minio.ErrorResponse](err)
	network, unreachable := errors.AsType[*net.OpError](err)
	switch {
	case parent.Err() != nil:
		err = parent.Err()
	case ctx.Err() != nil:
		err = fmt.Errorf("%s is too slow or out of reach: there was no answer within %s", server, b.timeout)
	case unreachable:
		err = fmt.Errorf("%s is unreachable: %s", server, network.Err.Error())
	case reply.Code == minio.NoSuchKey:
		err = fs.ErrNotExist
	case reply.Code == minio.NoSuchBucket:
		err = fmt.Errorf("%s has no bucket named %s", server, b.Name)
	case reply.StatusCode == http.StatusTooManyRequests, strings.HasPrefix(reply.Code, "SlowDown"):
		err = fmt.Errorf("%s is limiting the rate of requests, and refused %d tries (%s)", server, tries, reply.Code)
	case reply.StatusCode == http.StatusForbidden:
		err = fmt.Errorf("%s refuses access (%s): check the credentials, this machine's clock, and that the "+
			"bucket's policy allows this and s3:ListBucket", server, reply.Code)
	case reply.StatusCode != 0:
		err = fmt.Errorf("%s answered %d: %.300w", server, reply.StatusCode, err)
	}
	return fmt.Errorf("cannot %s %s/%s: %w", verb, b, name, err)
}
