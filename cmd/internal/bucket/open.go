package bucket

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

const (
	scheme      = "s3://"
	tries       = 20 // the library waits up to a second between them
	roleTimeout = 5 * time.Second
)

// Is reports whether a location is meant as a bucket's.
func Is(location string) bool { return strings.HasPrefix(strings.ToLower(location), scheme) }

// Open takes s3://BUCKET[/PREFIX], with the options endpoint, region and timeout as a query. The first two default
// to the usual AWS variables. It finds credentials, and sends nothing to the bucket.
func Open(location string) (*Bucket, error) {
	b, options, err := parse(location)
	if err != nil {
		return nil, err
	}
	endpoint, err := url.Parse(cmp.Or(options.Get("endpoint"),
		os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "https" && endpoint.Scheme != "http" || endpoint.Host == "" ||
		endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" {
		return nil, fmt.Errorf("the endpoint of %s must be https://HOST[:PORT] or http://HOST[:PORT]", b)
	}
	keys := credentials.NewChainCredentials(providers())
	if found, err := keys.GetWithContext(nil); err != nil || found.SignerType.IsAnonymous() {
		return nil, fmt.Errorf("there are no credentials for %s: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "+
			"AWS_SHARED_CREDENTIALS_FILE; a public bucket is read by its https:// address", b)
	}
	b.client, err = minio.NewCore(endpoint.Host, &minio.Options{
		Creds:      keys,
		Secure:     endpoint.Scheme == "https",
		Region:     cmp.Or(options.Get("region"), os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
		MaxRetries: tries,
	})
	return b, err
}

// parse never quotes the location, which might have been given a secret.
func parse(location string) (*Bucket, url.Values, error) {
	u, err := url.Parse(location)
	if err != nil || u.Scheme != "s3" || u.Fragment != "" {
		return nil, nil, errors.New("a bucket is written s3://BUCKET/PREFIX")
	}
	if u.User != nil {
		return nil, nil, errors.New("a bucket's address takes no credentials: " +
			"set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	if err := s3utils.CheckValidBucketName(u.Host); err != nil || u.Port() != "" {
		return nil, nil, errors.New("a bucket's name must follow s3://; its server goes in ?endpoint=URL")
	}
	b := &Bucket{Name: u.Host, prefix: strings.TrimLeft(strings.TrimRight(u.Path, "/")+"/", "/")}
	options, err := url.ParseQuery(u.RawQuery)
	for name := range options {
		if name != "endpoint" && name != "region" && name != "timeout" {
			err = errors.ErrUnsupported
		}
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the options of %s can be endpoint, region and timeout, joined by &", b)
	}
	if b.timeout, err = time.ParseDuration(cmp.Or(options.Get("timeout"), "1m")); err != nil || b.timeout <= 0 {
		return nil, nil, fmt.Errorf("the timeout of %s must be a time above zero, such as 30s", b)
	}
	return b, options, nil
}

// providers lists where credentials are looked for: the environment, the shared file, and the machine's role.
func providers() []credentials.Provider {
	local := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	// AWS's own tools honour this variable, and the library does not.
	if strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		return local
	}
	return append(local, &credentials.IAM{Client: &http.Client{Timeout: roleTimeout}})
}
