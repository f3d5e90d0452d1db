package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sys/unix"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func init() {
	soakFaults["store moved away"] = func(s *soak) {
		rig.Check(s.t, os.Rename(s.Path("data"), s.Path("away")))
		s.awaitOutage()
		rig.Check(s.t, os.Rename(s.Path("away"), s.Path("data")))
	}
	soakFaults["mark deleted, then cut"] = func(s *soak) {
		rig.Check(s.t, os.Remove(s.Path("mark")))
		rig.Eventually(s.t, func() error { _, err := os.Stat(s.Path("mark")); return err })
		s.load.await(100) // more than were under way
		s.cutPower()
	}
	soakFaults["access log deleted"] = func(s *soak) {
		rig.Check(s.t, os.Remove(s.Path("access.log")))
		rig.Eventually(s.t, func() error { _, err := os.Stat(s.Path("access.log")); return err })
	}
	soakFaults["backup"] = func(s *soak) {
		s.Admin("backup", s.Path("backup")).Want(s.t, 0)
		rig.Check(s.t, os.RemoveAll(s.Path("backup")))
	}
}

// wantRefusal requires a 503 for a step, such as "t/hands/1/commit".
func (b *box) wantRefusal(step, phrase string) {
	b.t.Helper()
	body := map[bool]string{true: `{"seats":[{},{}]}`}[strings.HasSuffix(step, "deal")]
	if status, reply := b.HTTP("POST", "/v1/tables/"+step, body); status != 503 || !strings.Contains(reply, phrase) {
		b.t.Fatalf("%s: want 503 and %q, got %d %s", step, phrase, status, reply)
	}
}

func TestADeletedStoreStopsDealingAndCanStillBeSaved(t *testing.T) {
	t.Parallel()
	const cause = "was deleted or replaced"
	b := newBox(t)
	b.serve()
	hand := &client.Hand{Table: "t", Number: 1}
	b.Do(client.Commit(hand, rig.Holdem))
	rig.Check(t, os.RemoveAll(b.Path("data")))
	awaitPage(t, b.Appliance, "/readyz", 503, cause)
	b.Await(t, "WARN refusing new hands")
	b.wantRefusal("t/hands/1/deal", cause)
	b.wantRefusal("t2/hands/1/commit", cause)
	b.Admin("status").Want(t, 0, "NOT READY", cause)

	// As the runbook says.
	rig.Check(t, os.Mkdir(b.Path("saved"), 0o700))
	open := rig.Finish(t, asRoot("find", fmt.Sprintf("/proc/%d/fd", b.Cmd.Process.Pid), "-lname", "*/cutcard.db (deleted)")).Want(t, 0)
	b.write("saved/cutcard.db", rig.Finish(t, asRoot("cat", strings.Fields(open)[0])).Want(t, 0))
	if code := b.Signal(syscall.SIGTERM); code == 0 {
		t.Error("it stopped as if all were well")
	}
	rig.Check(t, os.Rename(b.Path("saved"), b.Path("data")))
	b.serve()
	b.Do(client.Deal(hand, "", ""), client.Reveal(hand))
	b.Audit(b.Socket)
}

func TestADeletedMarkFailsTheStepAndIsPutBack(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.serve()
	b.Play("t", 1)
	rig.Check(t, os.Remove(b.Path("mark")))
	b.wantRefusal("t/hands/2/commit", "mark was deleted or replaced")
	b.Await(t, "has been put back")
	b.Play("t", 2)
	b.Kill()
	b.serve()
	b.Play("t", 3)
}

func TestTheAccessLogFollowsItsPathAndKeepsWholeLines(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.write("access.log", `{"torn":`)
	b.serve()
	wantHands := func(text string, hands ...int) {
		t.Helper()
		lines := strings.SplitAfter(text, "\n")
		for i, hand := range hands {
			if len(lines) != len(hands)+1 || !jsontext.Value(lines[i]).IsValid() || !strings.Contains(lines[i], fmt.Sprintf(`"hand":%d,`, hand)) {
				t.Fatalf("want the hands %v, got %q", hands, text)
			}
		}
	}
	b.Play("t", 1)
	rig.Check(t, os.Rename(b.Path("access.log"), b.Path("access.log.1")))
	b.Play("t", 2)
	wantHands(strings.TrimPrefix(b.read("access.log.1"), `{"torn":`+"\n"), 1)
	wantHands(b.read("access.log"), 2)
	rig.Check(t, os.Remove(b.Path("access.log")))
	b.Play("t", 3)
	wantHands(b.read("access.log"), 3)

	// A limit on the size of files cuts a write short, as a full disk does.
	filler := strings.Repeat("\n", 8<<20)
	b.write("access.log", filler)
	limit := func(bytes uint64) {
		rig.Check(t, unix.Prlimit(b.Cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}
	limit(uint64(len(filler)) + 20)
	b.Do(client.Commit(&client.Hand{Table: "t", Number: 4}, rig.Holdem))
	b.wantRefusal("t/hands/4/deal", "cannot write the access log")
	awaitPage(t, b.Appliance, "/readyz", 503, "cannot write the access log")
	limit(unix.RLIM_INFINITY)
	b.HTTP("POST", "/v1/tables/t/hands/4/deal", `{"seats":[{},{}]}`)
	wantHands(strings.TrimPrefix(b.read("access.log"), filler), 4)
	awaitPage(t, b.Appliance, "/readyz", 200)
}

func TestASecondInitAddsToTheTrustFile(t *testing.T) {
	t.Parallel()
	b := emptyBox(t)
	b.write("trust", "# Our logs\n")
	for n := 1; n <= 2; n++ {
		trust := must.Get(os.OpenFile(b.TrustFile, os.O_WRONLY|os.O_APPEND, 0))
		cmd := rig.Command(t, "cutcardd", "init", "--config", b.Config)
		cmd.Stdout = trust
		rig.Check(t, cmd.Run())
		rig.Check(t, trust.Close())
		if n == 1 {
			b.write("trust", strings.TrimSpace(b.read("trust"))) // as some editors leave it
			b.write("cutcard.toml", strings.NewReplacer("log1", "log2", `"data"`, `"data2"`, `"mark"`, `"mark2"`).Replace(b.read("cutcard.toml")))
		}
	}
	b.serve()
	if b.Play("t", 1); len(b.Trust.Logs()) != 2 {
		t.Errorf("the trust file is %q", b.read("trust"))
	}
}
