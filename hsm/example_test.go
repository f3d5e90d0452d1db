package hsm

import (
	"crypto"
	"crypto/ed25519"
	"fmt"
	"log"
	"time"
)

// This makes a log's key inside a token, and signs with it. Later runs would call Open.
func ExampleProvision() {
	library := inRig("real.so") // SoftHSM stands in for the device
	config := Config{Module: library, Token: "main", Label: "log-1", PIN: testPIN, Timeout: time.Minute}
	key, err := Provision(config, "cards.example.com/log-1")
	if err != nil {
		log.Panic(err)
	}
	defer key.Close()

	message := []byte("a checkpoint")
	signature, err := key.Sign(nil, message, crypto.Hash(0))
	fmt.Println(ed25519.Verify(key.Public().(ed25519.PublicKey), message, signature), err)
	// Output: true <nil>
}
