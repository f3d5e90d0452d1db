package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/cmd/internal/attestation"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/seedsvc/attest"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestAnUpgradeToAnUnlistedImageFailsTheAudit(t *testing.T) {
	t.Parallel()
	b := startQuotingBox(t, "1h")
	next := must.Get(attestation.Read[attest.Policy](b.build("image 2"))).Builds[0]
	admin := http.Client{Transport: logsource.SocketTransport(b.Path("admin.sock"))}
	// Only the measurements count, not the name.
	body := must.Get(json.Marshal(map[string]any{"name": "image 1", "pcrs": next.PCRs}))
	reply, err := admin.Post("http://cutcard/v1/upgrade", "application/json", strings.NewReader(string(body)))
	must.Do(err)
	if reply.Body.Close(); reply.StatusCode != http.StatusOK {
		t.Fatal(reply.Status)
	}
	b.awaitAudit(4, "it sealed the PIN to the image with pcr-4 "+next.PCRs[4].String())
	b.approve("--build", b.build("image 2"))
	b.awaitAttested(0)
}
