package show

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestALongRunInAJobIsNotSilent(t *testing.T) {
	log, stderr := must.Get(os.Create(filepath.Join(t.TempDir(), "log"))), os.Stderr
	defer log.Close()
	defer func() { os.Stderr = stderr }()
	os.Stderr = log
	synctest.Test(t, func(*testing.T) { // its clock is not the real one
		records := NewBar("records")
		bytes := NewBar("bytes").Counting(-1)
		for second := range int64(100) {
			if records.Tell(second, 200); second == 70 {
				records.End()
				must.Get(bytes.Write(make([]byte, 5)))
			}
			time.Sleep(time.Second)
		}
	})
	if got := string(must.Get(os.ReadFile(log.Name()))); got != "records: 30 of 200 (15%)\nrecords: 60 of 200 (30%)\nbytes: 5\n" {
		t.Error(got)
	}
}
