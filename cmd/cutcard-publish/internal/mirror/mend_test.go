package mirror

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func catchUp(t testing.TB, m *Mirror, log *logsource.Log) logsource.Head {
	t.Helper()
	must.Get(m.Mend())
	head := must.Get(m.Follow(log))
	must.Do(m.Release(time.Now()))
	must.Do(m.Publish(head))
	return head
}

func TestADamagedIndexIsMadeAgain(t *testing.T) {
	s, log, m := openWith(t, 5000, Hold{}, commitRecord)
	s.shown.Store(5000)
	catchUp(t, m, log)
	m.Close()
	whole, page := must.Get(m.files.Read(indexPath)), os.Getpagesize()
	for name, left := range map[string][]byte{
		"a few bytes":  whole[:100],
		"one page":     whole[:page],
		"two pages":    whole[:2*page],
		"five pages":   whole[:5*page+7],
		"zeroed pages": append(whole[:2*page:2*page], make([]byte, len(whole)-2*page)...),
	} {
		m.Close()
		must.Do(m.files.Put(indexPath, left))
		if m = reopen(t, m); !errors.Is(m.Damage, errDamaged) {
			t.Errorf("%s: got %v", name, m.Damage)
		}
		catchUp(t, m, log)
		must.Get(m.Hand("t", 1000, nil))
	}

	t.Log("one that is cut short while it is open stops the mirror, until it is opened again")
	must.Do(os.Truncate(m.files.Path(indexPath), int64(2*page)))
	if _, err := m.Hand("t", 1, nil); !errors.Is(err, errDamaged) {
		t.Errorf("a hand gave %v", err)
	}
	if _, err := m.Mend(); !errors.Is(err, ErrNoIndex) {
		t.Errorf("the next round gave %v", err)
	}
	m = reopen(t, m)
	catchUp(t, m, log)
	must.Get(m.Hand("t", 1, nil))
}

func TestLostFilesAreCopiedAgain(t *testing.T) {
	s, log, m := open(t, 1000, Hold{})
	s.shown.Store(1000)
	head := catchUp(t, m, log)
	for _, loss := range []struct {
		path    string
		running bool
	}{
		{"public", true}, {"public/tile/entries", true}, {"public", false},
		{"public/tile/0/001", false}, {"public/tile/1", false}, {"public/tile/entries/002", false},
	} {
		must.Do(os.RemoveAll(m.files.Path(loss.path)))
		if !loss.running {
			m = reopen(t, m)
		} else if m.Publish(head) == nil {
			t.Errorf("without %s, a checkpoint was published", loss.path)
		}
		catchUp(t, m, log)
		for _, path := range []string{"checkpoint", "tile/0/001", "tile/1/000.p/3", "tile/entries/002", "tile/entries/003.p/232"} {
			if _, err := m.Public.Read(path); err != nil {
				t.Errorf("after losing %s: %v", loss.path, err)
			}
		}
		if missing := must.Get(m.Mend()); missing != "" {
			t.Errorf("after losing %s, %s is still missing", loss.path, missing)
		}
	}
}
