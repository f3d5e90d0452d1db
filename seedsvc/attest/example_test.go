package attest_test

import (
	"encoding/hex"
	"fmt"
	"os"
	"strings"

	"github.com/cutcard/cutcard/seedsvc/attest"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// This judges two boots of one box. The second had another kernel command line.
func ExampleVerify() {
	read := func(name string) []byte { return must.Get(os.ReadFile("testdata/vm/" + name)) }
	enrolment := must.Get(attest.Parse[attest.Enrolment](read("enrolment.json")))
	policy := must.Get(attest.Parse[attest.Policy](read("policy.json")))
	nonce := must.Get(hex.DecodeString(strings.TrimSpace(string(read("nonce"))))) // in earnest, a fresh one each time

	for _, name := range []string{"evidence.json", "evidence-other-cmdline.json"} {
		evidence := must.Get(attest.Parse[attest.Evidence](read(name)))
		fmt.Println(name, "passes:", must.Get(attest.Verify(evidence, enrolment, policy, nonce)).Passed)
	}
	// Output:
	// evidence.json passes: true
	// evidence-other-cmdline.json passes: false
}
