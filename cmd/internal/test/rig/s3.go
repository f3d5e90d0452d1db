package rig

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	s3Key    = "cutcard-test"
	s3Secret = "not-a-secret"
	s3Region = "us-east-1"
)

// One SeaweedFS serves all of a package's tests, since it takes seconds to start.
var s3 struct {
	sync.Mutex
	server        *Process
	dir, endpoint string
	client        *minio.Client
	sockets       []string // that it may leave behind
}

// isolateAWS gives the tests, and the programs that they start, the test server's credentials and no way to look for
// others: neither the developer's own, nor a cloud's metadata service. A bucket must name its endpoint.
func isolateAWS() {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": s3Key, "AWS_SECRET_ACCESS_KEY": s3Secret, "AWS_REGION": s3Region,
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": "none",
		"AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_CONFIG_FILE": os.DevNull,
	} {
		os.Setenv(name, value)
	}
}

// A Bucket is an empty bucket on a real S3 server on loopback.
type Bucket struct {
	Name   string
	URL    string        // s3://NAME?endpoint=…, for Cutcard's programs
	Client *minio.Client // to look at it, or to damage it
}

// NewBucket makes a bucket. It needs weed on PATH, which make test-parts installs.
func NewBucket(t testing.TB) *Bucket {
	t.Helper()
	return newBucket(t, false)
}

// NewLockedBucket makes a bucket whose Object Lock keeps every version for a day, in compliance mode.
func NewLockedBucket(t testing.TB) *Bucket {
	t.Helper()
	b := newBucket(t, true)
	Check(t, b.Client.SetObjectLockConfig(t.Context(), b.Name, new(minio.Compliance), new(uint(1)), new(minio.Days)))
	return b
}

func newBucket(t testing.TB, locked bool) *Bucket {
	t.Helper()
	startS3(t)
	b := &Bucket{Name: strings.ToLower(rand.Text()), Client: s3.client}
	b.URL = b.Below("")
	Check(t, b.Client.MakeBucket(t.Context(), b.Name, minio.MakeBucketOptions{ObjectLocking: locked}))
	return b
}

// Below returns the URL of a prefix in the bucket.
func (b *Bucket) Below(prefix string) string {
	return fmt.Sprintf("s3://%s/%s?endpoint=http://%s", b.Name, prefix, s3.endpoint)
}

// Behind returns a URL of the bucket whose requests go to meddle, which may hand them on to the real server.
func (b *Bucket) Behind(t testing.TB, meddle func(w http.ResponseWriter, r *http.Request, server http.Handler)) string {
	server := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s3.endpoint})
	server.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { meddle(w, r, server) }))
	t.Cleanup(front.Close)
	return fmt.Sprintf("s3://%s?endpoint=%s", b.Name, front.URL)
}

func startS3(t testing.TB) {
	t.Helper()
	s3.Lock()
	defer s3.Unlock()
	if binDir == "" {
		t.Fatal("call rig.Main from TestMain")
	}
	if s3.server == nil {
		launchS3(t)
	}
	Eventually(t, func() error {
		if s3.server.Exited() {
			t.Fatal("the S3 server ended:\n", s3.server.Output())
		}
		_, err := s3.client.ListBuckets(t.Context())
		return err
	})
}

func launchS3(t testing.TB) {
	t.Helper()
	var err error
	s3.dir, err = os.MkdirTemp("", "cutcard-s3")
	Check(t, err)
	config := filepath.Join(s3.dir, "s3.json")
	Check(t, os.WriteFile(config, fmt.Appendf(nil, `{"identities": [{"name": "test", "actions": ["Admin"],
		"credentials": [{"accessKey": %q, "secretKey": %q}]}]}`, s3Key, s3Secret), 0o600))

	// On a loopback address of its own, no other test can take a port between its choice and its use.
	address := []byte{127, 0, 0, 2}
	rand.Read(address[1:3])
	host := net.IP(address).String()
	cmd := exec.Command("weed", "-logtostderr", "server", "-s3", "-dir="+s3.dir, "-ip="+host, "-s3.config="+config,
		"-master.peers=none", "-master.telemetry=false", "-volume.max=1000", "-volume.minFreeSpace=100MiB",
		"-s3.port.iceberg=0", "-s3.localSocket="+s3.dir+"/s3.sock", "-filer.localSocket="+s3.dir+"/filer.sock")
	var held []net.Listener
	for _, part := range []string{"s3", "master", "volume", "filer"} {
		for _, flag := range []string{"port", "port.grpc"} {
			listener, err := net.Listen("tcp", host+":0")
			Check(t, err)
			held, s3.endpoint = append(held, listener), cmp.Or(s3.endpoint, listener.Addr().String())
			port := listener.Addr().(*net.TCPAddr).Port
			cmd.Args = append(cmd.Args, fmt.Sprintf("-%s.%s=%d", part, flag, port))
			s3.sockets = append(s3.sockets, fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, port))
		}
	}
	for _, listener := range held {
		listener.Close()
	}
	cmd.Dir, cmd.Env = s3.dir, []string{"HOME=" + s3.dir, "WEED_MASTER_VOLUME_GROWTH_COPY_1=1", "GOGC=400"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	s3.client, err = minio.New(s3.endpoint, &minio.Options{
		Creds: credentials.NewStaticV4(s3Key, s3Secret, ""), Region: s3Region,
	})
	Check(t, err)
	s3.server = launch(t, cmd)
}

func stopS3() {
	if s3.server != nil {
		s3.server.Signal(syscall.SIGKILL)
	}
	for _, path := range append(s3.sockets, s3.dir) {
		os.RemoveAll(path)
	}
}
