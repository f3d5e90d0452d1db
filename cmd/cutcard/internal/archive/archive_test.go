package archive_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/archive"
	"github.com/cutcard/cutcard/cmd/internal/bucket"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/house"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

const chunk = proof.TileWidth * proof.TileWidth

var errKilled = errors.New("killed")

// A memory is a Store that can be made to die at one file, before or after storing it.
type memory struct {
	mu      sync.Mutex
	files   map[string][]byte
	creates int
	dieAt   string
	stores  bool
	dead    bool
}

func newMemory() *memory { return &memory{files: map[string][]byte{}} }

func (m *memory) Get(_ context.Context, name string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if data, ok := m.files[name]; ok {
		return data, nil
	}
	return nil, fs.ErrNotExist
}

func (m *memory) Create(ctx context.Context, name string, data []byte) error {
	if old, err := m.Get(ctx, name); err == nil && string(old) != string(data) {
		return bucket.ErrOtherBytes
	}
	return m.Replace(ctx, name, data)
}

func (m *memory) Replace(_ context.Context, name string, data []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.dead && (name != m.dieAt || m.stores) {
		m.files[name] = data
		m.creates++
	}
	if m.dead = m.dead || name == m.dieAt; m.dead {
		return errKilled
	}
	return nil
}

// grow fills a log up to a size, with events.
func grow(l *house.Log, size int64) *house.Log {
	event := house.Encode(&proof.Event{Time: house.Epoch, Name: "reload"})
	for l.Add(event).Index < size-1 {
		continue
	}
	return l
}

func publish(t *testing.T, l *house.Log) (*logsource.Log, string) {
	dir := t.TempDir()
	l.Publish(dir)
	return must.Get(logsource.Open(t.Context(), dir)), dir
}

func copyTo(t *testing.T, store archive.Store, log *logsource.Log, recopyFrom *int64) (archive.Copied, error) {
	a := archive.Archive{Store: store, Trust: house.New().Trust, OnProgress: func(_, _ int64) {}}
	return a.Copy(t.Context(), log, recopyFrom)
}

// wantWhole requires every file of the log as it stands.
func wantWhole(t *testing.T, store archive.Store, l *house.Log) {
	t.Helper()
	want := map[string][]byte{"checkpoint": []byte(l.Checkpoint())}
	for _, tile := range tlog.NewTiles(proof.TileHeight, 0, must.Get(proof.ParseCheckpoint(l.Checkpoint())).Size) {
		if want[proof.TilePath(tile)] = must.Get(l.ReadTile(proof.TilePath(tile))); tile.L == 0 {
			tile.L = proof.BundleLevel
			want[proof.TilePath(tile)] = must.Get(l.ReadTile(proof.TilePath(tile)))
		}
	}
	for path, data := range want {
		if got, err := store.Get(t.Context(), path); err != nil || string(got) != string(data) {
			t.Fatalf("%s is not the log's: %v", path, err)
		}
	}
}

func wantError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want an error with %q", err, phrase)
	}
}

func TestACopyKeepsUpWithAGrowingLog(t *testing.T) {
	l, store, had := house.New(), newMemory(), int64(0)
	for _, size := range []int64{2, 256, 257, 700, chunk - 1, chunk, chunk + 300} {
		log, dir := publish(t, grow(l, size))
		if had > 700 { // as if pruned: the index needs these, and must take them from the archive
			must.Do(os.Remove(filepath.Join(dir, "tile/entries/001")))
		}
		for _, fresh := range []int64{size - had, 0} {
			if copied, err := copyTo(t, store, log, nil); err != nil || copied.Size != size || copied.New != fresh {
				t.Fatalf("at %d: %+v, %v", size, copied, err)
			}
		}
		wantWhole(t, store, l)
		if _, indexed := store.files["index/ref/000"]; indexed != (size >= chunk) {
			t.Errorf("at %d, indexed is %t", size, indexed)
		}
		had = size
	}
}

func TestACopyGoesOnAfterAKill(t *testing.T) {
	l := grow(house.New(), chunk+300)
	log, _ := publish(t, l)
	for dieAt, mostRedone := range map[string]int{
		"archive": 600, "tile/entries/100": 600, "index/table/000": 600, "tile/1/000": 600,
		"tile/0/256": 8, "tile/2/000.p/1": 8, "checkpoint": 8,
	} {
		for _, stores := range []bool{false, true} {
			store := newMemory()
			store.dieAt, store.stores = dieAt, stores
			if _, err := copyTo(t, store, log, nil); !errors.Is(err, errKilled) {
				t.Fatalf("dying at %s gave %v", dieAt, err)
			}
			if store.files["checkpoint"] != nil {
				wantWhole(t, store, l)
			}
			store.dieAt, store.dead, store.creates = "", false, 0
			must.Get(copyTo(t, store, log, nil))
			if wantWhole(t, store, l); store.creates > mostRedone || store.files["index/table/000"] == nil {
				t.Errorf("after dying at %s it wrote %d files, or left out the index", dieAt, store.creates)
			}
		}
	}
}

func TestAFolderIsNeverOverwrittenAndCanBeMended(t *testing.T) {
	l, dir := grow(house.New(), 600), filepath.Join(t.TempDir(), "archive")
	log, _ := publish(t, l)
	store, bundle := must.Get(archive.OpenStore(t.Context(), dir)), filepath.Join(dir, "tile/entries/001")
	must.Get(copyTo(t, store, log, nil))
	if mode := must.Get(os.Stat(dir)).Mode(); mode.Perm()&0o007 != 0 {
		t.Errorf("the folder is %s", mode)
	}
	must.Do(os.WriteFile(bundle, []byte("other"), 0o600))
	if _, err := copyTo(t, store, log, new(int64(256))); !errors.Is(err, bucket.ErrOtherBytes) ||
		string(must.Get(os.ReadFile(bundle))) != "other" {
		t.Fatal("a file with other bytes gave ", err)
	}
	must.Do(os.Remove(bundle))
	must.Get(copyTo(t, store, log, new(int64(256))))
	wantWhole(t, store, l)
}

func TestWhatIsNotTheLogIsNotCopied(t *testing.T) {
	store := newMemory()
	log, _ := publish(t, grow(house.New(), 300))
	must.Get(copyTo(t, store, log, nil))
	before := len(store.files)

	forked := house.New()
	forked.Revealed("t", "", "")
	log, _ = publish(t, grow(forked, 900))
	if _, err := copyTo(t, store, log, nil); !errors.As(err, new(*logsource.Fork)) {
		t.Error("a fork gave ", err)
	}
	log, _ = publish(t, grow(house.New(), 200))
	_, err := copyTo(t, store, log, nil)
	wantError(t, err, "the archive already has 300")

	log, dir := publish(t, grow(house.New(), 900))
	bundle := filepath.Join(dir, "tile/entries/001")
	must.Do(os.WriteFile(bundle, []byte(strings.Replace(string(must.Get(os.ReadFile(bundle))), "reload", "resume", 1)), 0o600))
	_, err = copyTo(t, store, log, nil)
	wantError(t, err, "tile/entries/001 is not what the checkpoint signs")
	if len(store.files) != before {
		t.Errorf("%d files were stored", len(store.files)-before)
	}

	_, err = copyTo(t, must.Get(archive.OpenStore(t.Context(), dir)), log, nil)
	wantError(t, err, "held reveals would become public")
	store.files["archive"] = fmt.Appendf(nil, "cutcard/v1 archive\nanother.example/log\n")
	_, err = copyTo(t, store, log, nil)
	wantError(t, err, "prefix of its own")
	for location, phrase := range map[string]string{
		"https://s3.example/hands": "is a folder or s3://", "s3:/hands": "is a folder or s3://",
		filepath.Join(dir, "unmounted/archive"): "no such file",
	} {
		_, err = archive.OpenStore(t.Context(), location)
		wantError(t, err, phrase)
	}
}

func TestTheArchiveKeepsOutOfWhereAPublisherDeletes(t *testing.T) {
	log, _ := publish(t, grow(house.New(), 2))
	private := newMemory()
	private.files["index.db"] = []byte{}
	_, err := copyTo(t, private, log, nil)
	wantError(t, err, "deletes them")

	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_ACCESS_KEY_ID", "id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the bucket was used")
	}))
	defer server.Close()
	_, err = archive.OpenStore(t.Context(), "s3://private/log/held/?endpoint="+server.URL)
	wantError(t, err, "deletes them")
}
