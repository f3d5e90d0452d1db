package verify_test

import (
	"fmt"
	"os"

	"github.com/cutcard/cutcard/seedsvc/attest"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// This checks a quote against an enrolled attestation key.
func Example() {
	read := func(name string) []byte { return must.Get(os.ReadFile("../../seedsvc/attest/testdata/vm/" + name)) }
	key := must.Get(attest.Parse[attest.Enrolment](read("enrolment.json"))).AK
	evidence := must.Get(attest.Parse[attest.Evidence](read("evidence.json")))
	quote := evidence.Quote

	fmt.Println("as quoted:", quote.Verify(key, evidence.QuoteData()) == nil)
	quote.PCRs[7][0]++
	fmt.Println("with a changed PCR:", quote.Verify(key, evidence.QuoteData()) == nil)
	// Output:
	// as quoted: true
	// with a changed PCR: false
}
