package proof_test

import (
	"fmt"
	"log"

	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/house"
)

func ExampleTrust_VerifyFaceDown() {
	appliance := house.New() // in place of a pinned trust file, and a file from the game
	trust, file := appliance.Trust, appliance.FaceDown("holdem-7", 1).Play().File(0)

	result := trust.VerifyFaceDown(file)
	fmt.Println(result.Verdict)
	for _, card := range result.Cards[:4] {
		fmt.Println("seat", card.Seat, "opened:", card.Name != "")
	}
	// Output:
	// valid
	// seat 0 opened: true
	// seat 0 opened: true
	// seat 1 opened: false
	// seat 1 opened: false
}

func ExampleFaceDownHand_Add() {
	appliance := house.New() // in place of a pinned trust file, and receipts from the game
	trust, receipts := appliance.Trust, appliance.FaceDown("holdem-7", 1).Commit().Deal().Up(3).Receipts()

	var hand proof.FaceDownHand
	for _, receipt := range receipts {
		step, err := hand.Add(trust, receipt)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%T with %d moves\n", step.Record, len(step.Moves))
	}
	// Output:
	// *proof.FaceDownCommit with 0 moves
	// *proof.FaceDownDeal with 3 moves
	// *proof.Draw with 1 moves
}

func ExampleASCIIJSON() {
	fmt.Printf("%s\n", proof.ASCIIJSON([]byte(`{"proof":"— log","history":"🂡 for José"}`)))
	// Output: {"proof":"\u2014 log","history":"\ud83c\udca1 for Jos\u00e9"}
}
