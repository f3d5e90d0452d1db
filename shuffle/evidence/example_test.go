package evidence_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/cutcard/cutcard/shuffle/evidence"
	"github.com/cutcard/cutcard/shuffle/testdata/house"
)

func ExampleJudge() {
	appliance := house.New() // in place of a pinned trust file, and a file that a player saved
	text, err := json.Marshal(appliance.Revealed("holdem-7", "", "lucky 7"))
	if err != nil {
		log.Fatal(err)
	}

	judged, err := evidence.Judge(appliance.Trust, text)
	if err != nil {
		log.Fatal(err) // unreadable, which accuses nobody
	}
	if err := judged.Require(evidence.Claim{Seed: "lucky 7"}); err != nil {
		log.Fatal(err) // mistyped, which accuses nobody
	}
	verdict, _, _ := judged.Verdict()
	fmt.Println(verdict, "at seat", *judged.Seat)
	// Output: valid at seat 1
}
