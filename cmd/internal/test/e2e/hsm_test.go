package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestDealingOutlastsHSMFaults(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	library := b.withFaultyHSM()
	b.EditConfig(`pin_file`, "timeout = \"1s\"\npin_file")
	b.serve()
	for i, fault := range []string{"fail", "hang", "absent", "corrupt"} {
		hand := &client.Hand{Table: "t", Number: uint64(i + 1)}
		b.Do(client.Commit(hand, rig.Holdem))
		rig.Check(t, library.Set(fault))
		for range 3 {
			status, reply := b.HTTP("POST", fmt.Sprintf("/v1/tables/t/hands/%d/deal", hand.Number), `{"seats":[{},{}]}`)
			if status != 503 || !strings.Contains(reply, "hsm trouble") {
				t.Fatalf("%s: %d %s", fault, status, reply)
			}
		}
		awaitPage(t, b.Appliance, "/readyz", 503, "hsm trouble")
		rig.Check(t, library.Set())
		awaitPage(t, b.Appliance, "/readyz", 200)
		b.Do(client.Deal(hand, "", ""), client.Reveal(hand))
	}
	rig.Check(t, library.Set("drop"))
	b.Play("t", 5)
	if got := b.Audit(b.Socket).Total; got.Played != 5 {
		t.Errorf("the audit counts %+v", got)
	}
}

func TestAWrongPINIsTriedOnce(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	library := b.withFaultyHSM()
	wantLogins := func(want int) {
		t.Helper()
		if got := must.Get(library.Logins()); got != want {
			t.Fatalf("%d logins, want %d", got, want)
		}
	}
	b.write("pin", "wrong")
	b.Admin("serve").Want(t, 78, "refused the PIN")
	b.Admin("serve").Want(t, 78, "refused this PIN before", "cutcardd clear pin")
	wantLogins(1)
	b.Admin("clear", "pin").Want(t, 0)
	b.Admin("serve").Want(t, 78)
	wantLogins(2)
	b.write("pin", boxPIN)
	b.serve()
	wantLogins(4) // One more, inside the sandbox.

	// The PIN is changed on the token while the daemon runs.
	recorded := b.read("refused-pins")
	rig.Check(t, library.Set("drop", "refuse-pin"))
	if status, _ := b.HTTP("POST", "/v1/tables/t/hands/1/commit", ""); status != 503 {
		t.Errorf("status %d", status)
	}
	rig.Eventually(t, func() error {
		if b.read("refused-pins") == recorded {
			return fmt.Errorf("the refusal is not on record")
		}
		return nil
	})
	b.Kill()
	b.Admin("serve").Want(t, 78, "refused this PIN before")
	wantLogins(5)
}
