package bucket

import (
	"context"
	"strings"

	"github.com/minio/minio-go/v7"
)

// List returns the names of the objects that begin with prefix, in order.
func (b *Bucket) List(ctx context.Context, prefix string) (names []string, err error) {
	err = b.do(ctx, "list", prefix, func(ctx context.Context) error {
		options := minio.ListObjectsOptions{Prefix: b.prefix + prefix, Recursive: true}
		for object := range b.client.ListObjectsIter(ctx, b.Name, options) {
			if object.Err != nil {
				return object.Err
			}
			names = append(names, strings.TrimPrefix(object.Key, b.prefix))
		}
		return ctx.Err()
	})
	return names, err
}
